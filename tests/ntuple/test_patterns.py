from pathlib import Path

import pytest

from chancezero import hardware
from chancezero.configs.loading import load_config, to_yaml
from chancezero.configs.stored import load_stored_config
from chancezero.errors import UsageError
from chancezero.ntuple.patterns import _images, parse_patterns
from chancezero.planning import plan

TWO = [[0, 1, 2], [4, 10]]


def patterns_of(*overrides: str, source: str | Path = "2048-ntuple") -> list[list[int]]:
    config = load_config(source, overrides)
    return config.ntuple.layout(config.game).patterns


@pytest.mark.parametrize(
    ("name", "side", "places"),
    [
        ("pairs", 4, 24),
        ("triples", 4, 52),
        ("quads", 4, 17),
        ("4x6", 4, 28),  # the inner rectangle of six is its own mirror image
        ("pairs", 3, 12),
        ("triples", 3, 22),
        ("quads", 3, 10),
    ],
)
def test_a_set_and_its_symmetries_cover_every_place_once(name: str, side: int, places: int) -> None:
    orbits = [set(_images(pattern, side)) for pattern in parse_patterns(name, side)]
    assert sum(map(len, orbits)) == len(set().union(*orbits)) == places


@pytest.mark.parametrize(
    "text",
    ["0,1,2/4,10", "0 1 2 / 4 10", "0, 1, 2; 4, 10;", "[[0,1,2],[4,10]]", "[0 1 2, 4 10]"],
)
def test_cells_as_an_override(text: str) -> None:
    assert patterns_of(f"ntuple.patterns={text}") == TWO


@pytest.mark.parametrize(
    "text", ["[[0, 1, 2], [4, 10]]", "\n    - [0, 1, 2]\n    - 4 10", "0 1 2 / 4 10"]
)
def test_cells_in_a_file_and_in_its_resolved_copy(text: str, tmp_path: Path) -> None:
    path = tmp_path / "mine.yaml"
    path.write_text(f"algorithm:\n  name: ntuple\nntuple:\n  patterns: {text}\n")
    assert patterns_of(source=path) == TWO
    path.write_text(to_yaml(load_config(path)))
    assert patterns_of(source=path) == TWO


def test_names_and_cells_mix() -> None:
    quads = patterns_of("ntuple.patterns=Quads")
    assert patterns_of("ntuple.patterns=[quads,[0,5]]") == [*quads, [0, 5]]
    assert patterns_of("ntuple.patterns=quads,pairs") == patterns_of("ntuple.patterns=quads/pairs")
    assert patterns_of("ntuple.patterns=[0,5]") == patterns_of("ntuple.patterns=0,5") == [[0, 5]]
    assert len(patterns_of("ntuple.patterns=8x6")) == 8


@pytest.mark.parametrize(
    "text",
    [
        "4x6patt",
        "012345 456789 012456 45689a",
        "012345,456789/012456;45689A",
        "[012345, 456789, 012456, 45689a]",
    ],
)
def test_tdl2048s_spellings(text: str) -> None:
    assert patterns_of(f"ntuple.patterns={text}") == patterns_of("ntuple.patterns=4x6")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("0,1,2 4,5,6", "0,1,2/4,5,6"),
        ("0 1 2, 4 5 6", "0 1 2/4 5 6"),
        ("0, 1, 2  4, 5, 6", "0, 1, 2/4, 5, 6"),
        ("[0,1,2 4,5,6]", "0,1,2/4,5,6"),
    ],
)
def test_commas_and_spaces_in_one_pattern_are_refused_with_the_spelling(text, meant) -> None:
    with pytest.raises(UsageError, match=f"as in '{meant}'"):
        patterns_of(f"ntuple.patterns={text}")
    assert patterns_of(f"ntuple.patterns={meant}") == [[0, 1, 2], [4, 5, 6]]


def test_a_stored_table_keeps_the_pattern_that_it_was_trained_with(tmp_path: Path) -> None:
    path = tmp_path / "config.yaml"
    path.write_text('algorithm.name: ntuple\nntuple.patterns: "0,1 4,5/2,3"\n')
    assert load_stored_config(path).ntuple.layout("2048").patterns == [[0, 1, 4, 5], [2, 3]]


@pytest.mark.parametrize("game", ["2048", "2048-3x3", "2048-2x2"])
def test_the_default_fits_every_board(game: str) -> None:
    assert patterns_of(f"game={game}")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("ntuple.patterns=0,1,16", "cell 16 of the pattern 0 1 16 is off the 4x4 board"),
        ("ntuple.patterns=[[0,-1]]", "cell -1 .* is off"),
        ("game=2048-3x3 ntuple.patterns=8,9", "off the 3x3 board. Cells run from 0 to 8"),
        ("ntuple.patterns=0,1/2,3,2", "cell 2 is repeated in the pattern 2 3 2"),
        ("ntuple.patterns=0,1.5", "not a list of cells"),
        ("ntuple.patterns=[]", "there is no pattern"),
        ("ntuple.patterns=[[[0]]]", "got a list"),
        ("ntuple.patterns=quad", "Did you mean 'quads'"),
        ("game=2048-2x2 ntuple.patterns=4x6", "does not fit a 2x2 board. Use quads"),
        ("ntuple.patterns=0,1,2,3,4,5,6,7,8", "a table of 274.9 GB"),
        ("ntuple.patterns=" + "0/" * 65, "65 patterns"),
        ("ntuple.stages=16384,8192", "each larger than the one before"),
        ("ntuple.learning_rate=[]", "is empty"),
        ("ntuple.downgrade_from=1000", "no tile"),
        ("ntuple.relative_from=100", "ntuple.relative_from is 100, which is no tile"),
        ("game=take-it-easy", "not for take-it-easy"),
    ],
)
def test_bad_input(overrides: str, message: str) -> None:
    with pytest.raises(UsageError, match=message):
        load_config("2048-ntuple", overrides.split())


def test_a_table_larger_than_free_memory(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(plan, "free_memory", lambda: 3_000_000_000)
    overrides = ["ntuple.patterns=8x6", "ntuple.stages=16384", "ntuple.sum_bias=false"]
    with pytest.raises(UsageError, match=r"1\.1 GB of weights.* 4\.9 GB .* 3\.0 GB is free"):
        plan.local_plan(load_config("2048-ntuple", overrides))
    lean = load_config("2048-ntuple", [*overrides, "ntuple.coherence=false"])
    assert plan.local_plan(lean).shared_bytes == 2 * 8 * 4 * 16**6


def test_the_rate_follows_the_method_unless_it_is_given() -> None:
    def rates(*overrides: str) -> list[float]:
        return load_config("2048-ntuple", overrides).ntuple.rates

    assert rates()[0] == 1
    assert rates("ntuple.coherence=false") == [0.1]
    assert rates("ntuple.coherence=false", "ntuple.learning_rate=0.5,0") == [0.5, 0]


def test_free_memory_leaves_out_what_a_cgroup_holds(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "memory.max").write_text("1000\n")
    (tmp_path / "memory.stat").write_text("anon 300\nfile 600\nshmem 100\n")
    monkeypatch.setattr(hardware, "_cgroups", lambda controller: [tmp_path])
    assert hardware.free_memory() == 600
