from dataclasses import replace
from types import SimpleNamespace

import pytest

from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.hardware import Resources
from chancezero.planning import plan as plan_module
from chancezero.planning.costs import measure_workload
from chancezero.planning.plan import make_plan, this_machine


@pytest.fixture(autouse=True)
def _memory(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(plan_module, "usable_memory", lambda: 32 << 30)


@pytest.fixture(autouse=True)
def _steady_timings(monkeypatch: pytest.MonkeyPatch) -> None:
    def measure(config):
        return replace(measure_workload(config), search_seconds=5e-7, encode_seconds=1e-6)

    monkeypatch.setattr(plan_module, "measure_workload", measure)


def plan_for(cpus: int, gpus: int, *overrides: str):
    config = load_config("2048-alphazero", ["self_play.actors=null", *overrides])
    plan = make_plan(config, [this_machine(Resources(cpus, gpus))])
    return SimpleNamespace(
        **plan.record(),
        describe=plan.describe,
        self_play_actors=len(plan.of("self-play")),
        threads=[spec.threads for spec in plan.specs],
    )


@pytest.mark.parametrize("mode", ["shared", "local"])
@pytest.mark.parametrize("gpus", [0, 1])
def test_a_plan_fits_the_cores_and_grows_with_them(mode: str, gpus: int) -> None:
    plans = [plan_for(cpus, gpus, f"inference.mode={mode}") for cpus in (1, 2, 8, 64)]
    for plan in plans:
        for count in plan.threads:
            assert 1 <= count <= plan.cpus
        assert 1 <= plan.self_play_actors <= plan.cpus * (1 + gpus)  # on a GPU they mostly wait
        assert plan.gpus == gpus
    actors = [plan.self_play_actors for plan in plans]
    assert actors == sorted(actors)
    assert actors[0] < actors[-1]


def test_the_users_numbers_win() -> None:
    plan = plan_for(2, 1, "self_play.actors=5", "learner.batch=96")
    assert (plan.self_play_actors, plan.batch) == (5, 96)
    assert plan.describe() == "2 cores, 1 GPU, 5 self-play actors"


def test_a_search_with_many_leaves_a_game_needs_few_games():
    plain, searching = plan_for(2, 0), plan_for(2, 0, "search.full_share=1", "search.sims=64")
    assert searching.games <= 512 < plain.games
    assert plan_for(2, 0, "self_play.games=7").games == 7


def test_replay_grows_with_the_actors():
    few, many = (plan_for(2, 0, f"self_play.actors={actors}") for actors in (2, 64))
    assert many.capacity >= 64 * many.games * 6 > few.capacity >= 64 * few.batch


@pytest.mark.parametrize(("gpus", "ratio"), [(0, 0.5), (1, 0.5), (3, 0.5), (9, 0.125)])
def test_the_ratio_falls_with_more_gpus_than_it_is_meant_for(gpus, ratio):
    assert plan_for(32, gpus, "replay.ratio_gpus=2").samples_per_insert == ratio
    assert plan_for(32, gpus).samples_per_insert == 0.5


def test_every_gpu_is_taken() -> None:
    assert plan_for(16, 8).gpus == 8


@pytest.mark.parametrize(("ratio", "share"), [("0.5", 1), ("0.05", 0.1), ("null", 1)])
def test_replay_gets_twice_what_is_sampled(ratio: str, share: float) -> None:
    assert plan_for(2, 0, f"replay.samples_per_insert={ratio}").share == share


@pytest.mark.parametrize(
    "overrides",
    [
        ["replay.capacity=1e10"],
        [f"net.widths={[4096] * 16}", "self_play.actors=4"],
        ["self_play.games=1e6", "search.sims=[1e5]"],
        ["learner.batch=1e6", "learner.steps_per_publish=1000"],
    ],
)
def test_a_run_too_large_for_memory_names_the_key_to_lower(overrides: list[str]) -> None:
    with pytest.raises(UsageError, match=f"GB of memory.*Lower {overrides[0].partition('=')[0]}"):
        plan_for(2, 0, *overrides)
