import pytest
import torch


@pytest.fixture(autouse=True)
def _one_thread():
    """On a busy machine, threads would wait for each other far longer than these nets take."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
