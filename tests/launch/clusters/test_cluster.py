"""The cluster commands' checks and files. tests/faults/test_clusters.py starts real clusters."""

import os
import socket
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from chancezero import provenance
from chancezero.errors import UsageError
from chancezero.launch.cli import main
from chancezero.launch.clusters import files
from chancezero.launch.clusters.addresses import check_address, find_address
from chancezero.launch.clusters.files import NodeSettings, clean_token, recorded_node, running_node
from chancezero.launch.clusters.handshake import Greeting, NodeReport
from chancezero.launch.clusters.status import describe_cluster, summarise_cluster

SETTINGS = NodeSettings("127.0.0.1:7000", True, "127.0.0.1", 1, 0)


@pytest.fixture(autouse=True)
def _no_cluster_named(monkeypatch):
    for name in ("RAY_ADDRESS", "CHANCEZERO_CLUSTER_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("head:7000", "head:7000"),
        (" 192.0.2.1:7000\r\n", "192.0.2.1:7000"),
        ("gpu-3.example", "gpu-3.example:6379"),
        ("[::1]:7000", "[::1]:7000"),
        ("Auto", "auto"),
    ],
)
def test_addresses_as_people_type_them(typed, address):
    assert check_address(typed) == address


@pytest.mark.parametrize("typed", ["", ":7000", "head:", "head:80", "head:70000", "a b", "::1", 7])
def test_other_addresses_are_refused(typed):
    with pytest.raises(UsageError, match="Give HOST:PORT"):
        check_address(typed)


@pytest.mark.parametrize(
    "content",
    [b"s3cret", b"s3cret\r\n", b"\xef\xbb\xbfs3cret\n", b" s3cret\n\n"],
)
def test_tokens_as_editors_save_them(content):
    assert clean_token(content, "file") == "s3cret"


@pytest.mark.parametrize("content", [b"", b"\n", b"s3cret two", b"s3cret\x00", b"s3cret" * 1000])
def test_what_is_no_token_is_refused_unquoted(content):
    with pytest.raises(UsageError, match="file does not hold a token") as refusal:
        clean_token(content, "file")
    assert "s3cret" not in str(refusal.value)


def test_the_token_is_made_once_and_kept_private():
    files.ensure_token()
    path = files.token_path()
    token = path.read_text()
    assert len(token) == 64
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]

    path.write_bytes(b"\xef\xbb\xbf" + token.encode() + b"\r\n")
    path.chmod(0o644)
    files.ensure_token()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (token.encode(), 0o600)
    assert list(path.parent.iterdir()) == [path]


def test_a_record_counts_only_while_its_daemon_lives(capsys):
    with recorded_node(SETTINGS):
        record = (files.node_folder() / "node.json").read_text()
        assert running_node() == replace(SETTINGS, daemon=os.getpid())
        assert find_address("auto") == SETTINGS.head
        assert main(["cluster", "start"]) == 2
        assert "already a node of the cluster at 127.0.0.1:7000" in capsys.readouterr().err

    # As a crash leaves it. It names this very process, which `stop` must not end.
    (files.node_folder() / "node.json").write_text(record)
    assert running_node() is None
    assert main(["cluster", "stop"]) == 0
    assert "No node" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("named", "found"), [("head:7001", "head:7001"), ("http://head:8265", SETTINGS.head)]
)
def test_auto_follows_ray_address_if_that_names_a_head(monkeypatch, named, found):
    monkeypatch.setenv("RAY_ADDRESS", named)
    with recorded_node(SETTINGS):
        assert find_address("auto") == found


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cluster", "required: action"),
        ("cluster begin", "invalid choice: 'begin'"),
        ("cluster join", "needs the HOST:PORT"),
        ("cluster join 127.0.0.1:7000", "takes the head's token"),
        ("cluster join 127.0.0.1:7000 --token-file missing", "cannot read the file"),
        ("cluster join ray://head:10001", "is a URL"),
        ("cluster stop head:7000", "`cluster stop` takes no address"),
        ("cluster status --cpus 0", "`cluster status` takes no --cpus"),
        ("cluster start --port 80", "Give one from 1024"),
        ("cluster start --listen 0.0.0.0", "is not an address at which"),
        ("cluster start --listen 127.0.1.1", "is not an address at which"),
        ("cluster start --port {free} --cpus 99999", "asked for 99999 CPUs"),
        ("cluster start --port {taken}", "is in use"),
        ("eval --game dice --agent random --address head:x", "is not a cluster's address"),
    ],
)
def test_mistakes_exit_with_2_and_leave_nothing(capsys, words, message):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_server(("127.0.0.1", 0)) as other:
            free = other.getsockname()[1]
        assert main(words.format(taken=server.getsockname()[1], free=free).split()) == 2
    assert message in capsys.readouterr().err
    assert list(Path.home().iterdir()) == []


def test_status_shows_who_runs_where_and_keeps_names_as_text():
    nodes = [
        NodeReport("2", "b\x1b[2J", "192.0.2.2", 8, 1, False, None),
        NodeReport("1", "z", "192.0.2.1", 4, 0, True, "0.1.0-ab"),
    ]
    roles = [("self-play", "2", 0.2), ("self-play", "2", 0.4), ("learner", "1", 0.97)]
    roles += [("replay", "1", None), ("inference", "gone", 1.0)]
    run = {
        "run": "runs/one",
        "roles": [dict(zip(("role", "node", "busy"), role, strict=True)) for role in roles],
        "bottleneck": "learner",
        "positions_per_second": 12345.6,
    }
    summary = summarise_cluster("z:6379", Greeting("192.0.2.1", {}, {}, nodes, [run]))
    assert describe_cluster(summary).splitlines() == [
        "The cluster at z:6379 has 2 nodes: 12 cores and 1 GPU.",
        "",
        "node      address    cores  GPUs  chancezero",
        "z (head)  192.0.2.1      4     0  0.1.0-ab",
        "b\\x1b[2J  192.0.2.2      8     1",
        "",
        "runs/one: 12,346 moves/s; the bottleneck is learner.",
        "  z (head)  learner (97% busy), replay",
        "  b\\x1b[2J  2 x self-play (30% busy)",
    ]


def test_another_python_or_ray_is_named(monkeypatch):
    monkeypatch.setattr("platform.python_version", lambda: "3.11.7")
    Greeting("", {}, {"Python": "3.11.0"}, [], []).check_versions("h:7000")
    for versions, message in [({"Python": "3.12.7"}, "Python 3.12.7"), ({"Ray": "2.9"}, "Ray 2.9")]:
        with pytest.raises(UsageError, match=f"h:7000 runs {message}"):
            Greeting("", {}, versions, [], []).check_versions("h:7000")


def test_the_version_follows_the_code_and_not_its_place(tmp_path, monkeypatch):
    def version(folder, code):
        (tmp_path / folder / "__pycache__").mkdir(parents=True)
        (tmp_path / folder / "__pycache__" / "a.pyc").write_text(folder)
        (tmp_path / folder / "a.py").write_text(code)
        monkeypatch.setattr("chancezero.__file__", str(tmp_path / folder / "__init__.py"))
        return provenance.code_version.__wrapped__()

    assert version("here", "x = 1") == version("there", "x = 1") != version("edited", "x = 2")
