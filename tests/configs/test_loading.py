import random
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pytest

from chancezero.configs import loading
from chancezero.configs.loading import as_overrides, flatten, load_config, parse_options, to_yaml
from chancezero.configs.schema import Config
from chancezero.configs.stored import load_stored_config, with_defaults
from chancezero.configs.yaml_files import builtin_configs
from chancezero.errors import UsageError
from chancezero.settings import setting


@dataclass(frozen=True)
class Limits:
    low: int = setting(1, "", at_least=1)
    high: int = setting(10, "", at_most=100)
    minutes: float | None = setting(None, "", above=0)

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise UsageError("limits.low is above limits.high.")


@dataclass
class Log:
    name: str | None = setting("unnamed", "")
    tags: list[str] = setting(["default"], "")
    args: dict[str, Any] = setting({}, "")


@dataclass
class Schema:
    count: int = setting(0, "")
    rate: float = setting(0.5, "")
    flag: bool = setting(False, "")
    text: str = setting("plain", "")
    mode: Literal["auto", "off"] = setting("auto", "")
    bits: Literal[16, 32] | None = setting(16, "")
    widths: list[int] = setting([8, 4], "", at_least=2)
    shares: list[float] | None = setting(None, "")
    limits: Limits = field(default_factory=lambda: Limits(high=20))
    log: Log = field(default_factory=Log)


@dataclass
class NoOptions:
    pass


@pytest.fixture
def file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A config file's path, with `load_config` reading it as a `Schema`."""
    monkeypatch.setattr(loading, "Config", Schema)
    monkeypatch.chdir(tmp_path)
    return Path("mine.yaml")


def parse(*overrides: str) -> Schema:
    return parse_options(Schema, overrides, "mcts")


def refusal(source: str | Path) -> str:
    with pytest.raises(UsageError) as caught:
        load_config(source)
    return str(caught.value)


def test_overrides_beat_the_file_which_beats_the_defaults(file: Path) -> None:
    file.write_text("count: 1\nrate: 2\nlimits:\n  low: 3\nlimits.minutes: 4\nlog:\n  # name: a\n")
    config = load_config(file, ["count=5", "--count=6"])
    assert flatten(config) == flatten(Schema(count=6, rate=2, limits=Limits(3, 20, 4)))


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("count", "1e6", 1_000_000),
        ("count", "1.5e3", 1500),
        ("count", "1_000_000", 1_000_000),
        ("count", "010", 10),
        ("count", "-3.0", -3),
        ("count", "9223372036854775807", 2**63 - 1),
        ("rate", "3", 3.0),
        ("rate", "1e-3", 0.001),
        ("flag", "True", True),
        ("flag", "off", False),
        ("mode", "off", "off"),
        ("bits", "32", 32),
        ("bits", "null", None),
        ("limits.high", "100", 100),
        ("limits.minutes", "None", None),
        ("log.name", "None", None),
        ("log.name", "", None),
        ("log.name", '"null"', "null"),
        ("log.name", "'it''s'", "it's"),
        ("log.tags", "a,b", ["a", "b"]),
        ("log.tags", "[a,b]", ["a", "b"]),
        ("log.tags", "['a,b', no, 007]", ["a,b", "no", "007"]),
        ("log.tags", "a", ["a"]),
        ("log.tags", "[]", []),
        ("log.tags", "", []),
        ("log.args.x", "4", 4),
        ("log.args.x", "3e-4", 0.0003),
        ("log.args.x", "2.0", 2.0),
        ("log.args.x", "true", True),
        ("log.args.x", "null", None),
        ("log.args.x", "relu", "relu"),
        ("log.args.x", "off", "off"),
        ("log.args.x", "'4'", "4"),
        ("log.args.x", "[1, [0.5, a]]", [1, [0.5, "a"]]),
        ("widths", "[1e2, 010]", [100, 10]),
        ("widths", "64,256", [64, 256]),
        ("widths", "16, 384", [16, 384]),
        ("widths", "[16,384]", [16, 384]),
        ("widths", "1024,384", [1024, 384]),
        ("shares", "0.5, 1", [0.5, 1.0]),
        ("shares", "1,0,0.125,100", [1.0, 0.0, 0.125, 100.0]),
        *[
            ("text", text, text)
            for text in [
                "off",
                "no",
                "none",
                "1.10",
                "007",
                "2048",
                "1:30",
                "???",
                "${oc.env:HOME}",
            ]
        ],
    ],
)
def test_files_and_overrides_read_alike(file: Path, key: str, text: str, expected: object) -> None:
    file.write_text(f"{key}: {text}\n")
    for config in (load_config(file), parse(f"{key}={text}")):
        assert repr(flatten(config)[key]) == repr(expected)


@pytest.mark.parametrize("text", ["a: b #1", "[draft]", "{a}", "x=y", "'a' or 'b'", "*", " a "])
def test_text_in_an_override_is_not_yaml(text: str) -> None:
    assert parse(f"text={text}").text == text


def test_hydras_plus_is_passed_over() -> None:
    assert parse("+count=1", "++limits.low=2") == Schema(count=1, limits=Limits(2, 20))


def test_widths_are_never_thousands() -> None:
    assert load_config("2048-alphazero", ["net.widths=192,192,160"]).net.widths == [192, 192, 160]


def test_a_section_can_be_overridden_as_a_sweep_agent_passes_it() -> None:
    assert parse("--limits={'low': 2, 'minutes': None}").limits == Limits(2, 20, None)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("count", "1.5", "count must be a whole number; got '1.5'."),
        ("count", "1:30", "got '1:30'. Write numbers like"),
        ("count", "1,000", "got '1,000'. Write numbers like"),
        ("count", "true", "got 'true'"),
        ("count", "null", "got 'null'"),
        ("count", "", "got an empty value"),
        ("count", "9223372036854775808", "Whole numbers end at 9223372036854775807."),
        ("count", "1e99999999999999999999", "must be a whole number"),
        ("rate", "nan", "rate must be a number; got 'nan'."),
        ("rate", ".inf", "got '.inf'"),
        ("rate", "1e999", "too large"),
        ("flag", "2", "flag must be true or false; got '2'."),
        ("text", "None", "Put it in quotes"),
        ("mode", "atuo", "one of auto, off; got 'atuo'. Did you mean 'auto'?"),
        ("limits.low", "0", "limits.low must be a whole number, at least 1; got '0'."),
        ("limits.high", "101", "at most 100; got '101'."),
        ("limits.minutes", "0", "above 0, or null; got '0'."),
        ("widths", "[4, 1]", "each item a whole number, at least 2; got '1'."),
        ("widths", "2,048", "may be one number or two. Write 2048 for one, or [2,48] for a list."),
        ("widths", "[8, 2,048]", "Write 2048 for one"),
        ("widths", "16,384", "Write 16384 for one, or [16,384] for a list."),
        ("widths", "8192, 24,576", "Write 24576 for one"),
        ("shares", "0,05", "Write 0.05 for one"),
        ("count", "100.000", "For thousands, write 100000."),
        ("widths", "[[4]]", "got a list"),
        ("widths", "{a: 4}", "widths must be a list"),
        ("limits", "3", "limits is a section; got '3'. Set its keys: limits.low, limits.high"),
        ("log.args", "3", "Write log.args.NAME=VALUE."),
        ("log.args.x", "1,2", "For a list, write [1,2]."),
        ("log.args.x.y", "1", "'log.args.x.y'"),
        ("cuont", "1", "'cuont'. Did you mean 'count'?"),
        ("limits.hihg", "1", "Did you mean 'limits.high'? limits has: low, high, minutes."),
        ("minutes", "1", "Did you mean 'limits.minutes'?"),
        ("log.minute", "1", "Did you mean 'limits.minutes'?"),
        ("limist.low", "1", "Did you mean 'limits.low'?"),
        ("limits_low", "1", "Did you mean 'limits.low'?"),
        ("limits.zzz", "1", "'limits.zzz'. limits has:"),
    ],
)
def test_a_mistake_names_its_place_and_fix(file: Path, key: str, text: str, expected: str) -> None:
    file.write_text(f"# A comment.\n{key}: {text}\n")
    assert refusal(file).startswith("mine.yaml, line 2: ")
    assert expected in refusal(file)
    with pytest.raises(UsageError) as caught:
        parse(f"{key}={text}")
    assert str(caught.value).startswith(f"mcts option '{key}={text}': ")
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("override", "expected"),
    [("count", "key=value"), ("=3", "key=value"), ("widths=[4", "broken YAML")],
)
def test_a_malformed_override_is_refused(override: str, expected: str) -> None:
    with pytest.raises(UsageError, match=expected):
        parse(override)


def test_a_search_without_options_says_so() -> None:
    assert parse_options(NoOptions, [], "greedy") == NoOptions()
    with pytest.raises(UsageError, match=r"greedy takes no options\. Remove 'sims=4'"):
        parse_options(NoOptions, ["sims=4"], "greedy")


def test_rules_across_fields_see_only_the_final_values() -> None:
    assert parse("limits.low=30", "limits.high=40").limits == Limits(30, 40)
    with pytest.raises(UsageError) as caught:
        parse("limits.low=30")
    assert str(caught.value) == "limits.low is above limits.high."


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12)
)
BAD_FILES = {
    "empty": (b"", "the file is empty"),
    "comments": (b"---\n# count: 1\n", "the file is empty"),
    "list": (b"- count: 1\n", "expected lines of `key: value`; got a list"),
    "overrides": (b"count=1\n", "expected lines of `key: value`; got 'count=1'"),
    "bracket": (b"count: 1\nwidths: [4\nrate: 1\n", "flow sequence (line 2)"),
    "tab": (b"log:\n\tname: a\n", "(line 2)"),
    "documents": (b"count: 1\n---\ncount: 2\n", "another document (line 2)"),
    "escape": (b'text: "\\UFFFFFFFF"\n', "broken YAML"),
    "control": (b"count: 1\ntext: \x1b\n", "#x001b"),
    "twice": (b"count: 1\ncount: 2\n", "line 2: count is already set on line 1"),
    "dotted twice": (
        b"log:\n  name: a\nlog.name: b\n",
        "line 3: log.name is already set on line 2",
    ),
    "section twice": (b"log: {name: a}\nlog: {tags: b}\n", "log is already set on line 1"),
    "tag": (b"text: !!python/name:os.getcwd\n", "remove the YAML tag"),
    "binary": (bytes(range(128)), "not UTF-8 text"),
    "latin-1": (b"text: caf\xe9\n", "Save the YAML as UTF-8"),
    "deep": (b"- " * 200_000, "nested too deeply"),
    "bomb": (ALIAS_BOMB.encode(), "unknown key 'a0'"),
    "cycle": (b"widths: &a [*a]\n", "got a list"),
    "no-break spaces": ("log:\n\xa0\xa0name: a\n".encode(), r"unknown key '\xa0\xa0name'"),
}


@pytest.mark.parametrize(("content", "expected"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused(file: Path, content: bytes, expected: str) -> None:
    file.write_bytes(content)
    message = refusal(file)
    assert message.startswith("mine.yaml")
    assert expected in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \t\n\n"])
def test_the_way_a_file_was_saved_does_not_matter(file: Path, encoding: str, ending: str) -> None:
    text = "\ufefftext: &word café\nlog:\n  tags:\n  - *word\n"
    file.write_bytes(text.replace("\n", ending).encode(encoding))
    assert flatten(load_config(file)) == flatten(Schema(text="café", log=Log(tags=["café"])))


def test_a_wrong_source_gets_a_suggestion(file: Path) -> None:
    file.touch()
    Path("run").mkdir()
    assert "'run' is a folder, not a config. Name a YAML file." in refusal("run")
    Path("run/config.yaml").touch()
    assert "`train --run run`, or name 'run/config.yaml'" in refusal("run")
    assert "no such config file. Did you mean 'mine.yaml'?" in refusal("mine.yml")
    assert "Did you mean '2048-alphazero'?" in refusal("2048-alphazreo")
    assert "cannot read the config mine.yaml/x" in refusal("mine.yaml/x")


def test_any_text_survives_overrides_and_saving(file: Path) -> None:
    pieces = [*"a1 \\'\"#:,[]{}$\n\t\x85é😀", "${", "${count}", "???", "None", "null", "off", "1e6"]
    rng = random.Random(0)
    texts = ["", "\\???", *pieces, *("".join(rng.choices(pieces, k=4)) for _ in range(60))]
    for text in texts:
        config = Schema(text=text, rate=1e-7, log=Log(text, [text, text], {"x": text}))
        assert parse(*as_overrides(flatten(config))) == config
        file.write_text(to_yaml(config), encoding="utf-8")
        assert flatten(load_config(file)) == flatten(config)


def test_python_values_become_overrides() -> None:
    values = {
        "count": np.int64(2**62 + 1),
        "rate": np.float64(0.1),
        "flag": np.True_,
        "text": Path("my runs/a"),
        "widths": np.array([2, 3]),
        "limits.low": 2,
        "log": {"name": None, "tags": ("a,b", 7)},
    }
    assert parse(*as_overrides(values)) == Schema(
        count=2**62 + 1,
        rate=0.1,
        flag=True,
        text="my runs/a",
        widths=[2, 3],
        limits=Limits(2, 20),
        log=Log(None, ["a,b", "7"]),
    )
    with pytest.raises(UsageError, match=r"log\.tags cannot be a set"):
        as_overrides({"log": {"tags": {"a"}}})


def test_flatten_joins_keys_with_dots() -> None:
    assert flatten({"a": {"b": {"c": [1]}}, "d": None}) == {"a.b.c": [1], "d": None}
    assert flatten(Schema())["limits.high"] == 20


@pytest.mark.parametrize("name", builtin_configs())
def test_builtin_configs_are_described_and_load_back_once_saved(name: str, tmp_path: Path) -> None:
    summary = builtin_configs()[name]
    assert summary[:1] not in ("", "#", " ")
    config = load_config(name, ["seed=7"])
    assert config.seed == 7
    (tmp_path / "config.yaml").write_text(to_yaml(config), encoding="utf-8")
    assert load_config(tmp_path / "config.yaml") == config


def test_a_run_folder_does_not_hide_its_builtin_config(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("2048-alphazero").mkdir()
    assert load_config("2048-alphazero").game == "2048"


def test_omegaconf_is_not_imported_when_there_is_nothing_to_merge() -> None:
    script = (
        "import sys; from chancezero.configs import loading, schema\n"
        "loading.parse_options(schema.Config, [], 'train'); print('omegaconf' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_file_builds_on_another_from_its_own_folder(file: Path) -> None:
    Path("shared").mkdir()
    Path("shared/first.yaml").write_text("count: 1\nrate: 1\nlimits: {low: 2, high: 30}\n")
    Path("shared/second.yaml").write_text("rate: 2\nbase: first.yaml\ntext: second\n")
    file.write_text("base: shared/second.yaml\nlimits.low: 3\n")
    expected = Schema(count=1, rate=2, text="typed", limits=Limits(3, 30))
    assert flatten(load_config(file, ["text=typed"])) == flatten(expected)


def test_a_file_builds_on_the_recipe_that_it_is_named_after(tmp_path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)
    long = load_config("2048-ntuple-long")
    Path("2048-ntuple").write_text("base: 2048-ntuple\nseed: 4\n")
    mine = load_config("2048-ntuple")
    assert (mine.seed, mine.algorithm.name) == (4, "ntuple")
    assert load_config("2048-ntuple-long") == long


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        ("./mine.yaml", "mine.yaml builds on itself"),
        ("2048-ntupel", "Did you mean '2048-ntuple'?"),
        ("gone.yaml", "gone.yaml: no such config file"),
        ("[a, b]", "base must name one built-in config or YAML file; got a list"),
        ("", "got an empty value"),
    ],
)
def test_a_wrong_base_is_refused(file: Path, base: str, expected: str) -> None:
    file.write_text(f"count: 1\nbase: {base}\n")
    assert refusal(file).startswith("mine.yaml, line 2: ")
    assert expected in refusal(file)


def test_free_keys_merge_and_are_stored(tmp_path: Path) -> None:
    (tmp_path / "a.yaml").write_text(
        "base: 2048-alphazero\nnet:\n  name: my:Net\n  args: {heads: 2, act: gelu}\n"
    )
    (tmp_path / "b.yaml").write_text("base: a.yaml\nnet.args.rate: 1e-7\n")
    config = load_config(tmp_path / "b.yaml", ["net.args.heads=4", "--net.args={'sizes': [1]}"])
    assert config.net.args == {"heads": 4, "act": "gelu", "rate": 1e-7, "sizes": [1]}
    (tmp_path / "config.yaml").write_text(to_yaml(config))
    assert load_stored_config(tmp_path / "config.yaml") == config
    assert with_defaults(asdict(config)) == asdict(config)
    assert Config().net.args == {}


def test_the_defaults_are_the_main_recipes_as_they_learn_points() -> None:
    points = ["net.name=relations", "net.horizon=null", "self_play.lives=0", "search.all_draws=0"]
    points += ["self_play.noisy_share=0"]
    assert load_config("2048-alphazero", ["stop.minutes=null", *points]) == Config()
    points = [
        "ntuple.horizon=null",
        "ntuple.lives=0",
        "ntuple.all_draws=0",
        "ntuple.sum_bias=false",
    ]
    assert load_config("2048-ntuple", points).ntuple == Config().ntuple
