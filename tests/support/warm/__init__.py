"""A `python` that has already imported Ray, PyTorch, W&B and chancezero.

Those imports are most of what a small run costs, and each of its processes pays for them. This one
is a stand-in (client.py) that has a server (server.py) fork instead. It is the fork's
`sys.executable` too, so Ray's workers and the W&B uploader start in the same way.

Tests of what happens to processes themselves, such as their groups, their imports or their
traffic, use the real interpreter.
"""

import atexit
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from chancezero.launch.clusters.ray_start import _CHILD_ENVIRONMENT, _START_UP_ENVIRONMENT
from support.processes import MARKER, MARKER_LENGTH

PYTHON = sys.executable
_HERE = Path(__file__).parent


@functools.cache
def warm_python() -> str:
    """Starts the server, which ends with this process."""
    if sys.platform != "linux":  # elsewhere a fork of these libraries is not safe
        return PYTHON
    folder = Path(tempfile.mkdtemp(prefix="warm-", dir="/tmp"))
    client = folder / "python"
    client.write_text(f"#!{Path(PYTHON).resolve()} -IS\n{(_HERE / 'client.py').read_text()}")
    client.chmod(0o700)
    # Ray and OpenMP read these as they are imported.
    environment = {**os.environ, **_START_UP_ENVIRONMENT, **_CHILD_ENVIRONMENT}
    environment |= {MARKER: "-" * MARKER_LENGTH, "SPT_NOENV": "1", "TMPDIR": str(folder)}
    server = subprocess.Popen(
        [PYTHON, "-P", _HERE / "server.py", client, MARKER],
        env=environment,
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n"
    return str(client)
