import pytest
from support.roles import noisy_net, random_model

from chancezero.models import NetModel, save_model
from chancezero.nets.config import NetConfig
from chancezero.nets.modules import weights_of


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """An AlphaZero net for 2048 as a file, and a quantile net for Take It Easy as a run folder."""
    folder = tmp_path_factory.mktemp("models")
    save_model(folder / "<b>net.safetensors", random_model("2048"))
    config = NetConfig("lines", [16, 16], quantiles=16)
    weights = weights_of(noisy_net("take-it-easy", config))
    save_model(folder / "model.safetensors", NetModel("take-it-easy", config, weights))
    return [str(folder / "<b>net.safetensors"), str(folder)]
