"""Values that are chances of surviving: their targets, their searches, and the points shown."""

from functools import cache

import numpy as np
import pytest
from support.loop import learn
from support.roles import algorithm_of, noisy_net, some_states

import chancezero
from chancezero import _engine, calibration
from chancezero.actors.inference import Inference, InferenceClient
from chancezero.agents import Agent
from chancezero.arrays import points_to_come
from chancezero.configs.loading import load_config
from chancezero.errors import UsageError
from chancezero.evaluation.play import play
from chancezero.games import engine_game
from chancezero.learner.algorithm import make_algorithm
from chancezero.learner.ntuple import TableLearner, table_model
from chancezero.loaded import LoadedModel
from chancezero.models import NetModel, open_model
from chancezero.nets.config import NetConfig
from chancezero.nets.evaluators import fastest_cpu_backend, make_evaluator
from chancezero.nets.modules import weights_of
from chancezero.planning.assembly import make_evaluators, make_self_play
from chancezero.quantiles import levels, quantile_at
from chancezero.searches.depth import Expectimax
from chancezero.searches.runner import Greedy, Mcts
from chancezero.spreads import fit_spread

TINY, HORIZON = engine_game("2048-2x2"), 10


@cache
def chance(state):
    """Exactly, of each legal move."""

    def lasting(after):
        moves = chance(after).values()
        return 1 / HORIZON + (1 - 1 / HORIZON) * max(moves) if moves else 0

    actions = [action for action in range(4) if TINY.legal(state) >> action & 1]
    draws = {action: TINY.outcomes(TINY.apply(state, action)[0]) for action in actions}
    return {action: sum(p * lasting(each) for each, p in draws[action]) for action in actions}


def chances(states):
    return np.array([[chance(each.tobytes()).get(a, 0) for a in range(4)] for each in states], "f4")


def trajectories(**options):
    """Of play by the exact chances."""
    options = _engine.SearchOptions(hazard=1 / HORIZON, **options)
    runner = TINY.runner(options, seed=0, slots=200, chunk=20, lives=2)
    while runner.counters.positions < 200 * 42:
        states = runner.ask()
        runner.tell(chances(states), np.float32(TINY.legal_moves(states) / 4))
    return runner.take_trajectories()


def target_errors(played):
    rows = algorithm_of(horizon=HORIZON).rows(played)
    return (rows["q"] - chances(rows["state"]))[~np.isnan(rows["q"])]


def test_the_exact_chances_are_their_own_targets_on_average():
    errors = target_errors(trajectories())
    assert errors.std() > 0.02
    assert abs(errors.mean()) < 0.005


@pytest.mark.parametrize("leaves", [1, 16])
def test_whole_draws_take_all_the_luck_out_of_the_targets(leaves):
    played = trajectories(all_draws=8, leaves=leaves)
    rows = algorithm_of(horizon=HORIZON, td_lambda=0).rows(played)
    errors = np.nanmax(abs(rows["q"] - chances(rows["state"])), 1)
    whole = played["all_draws"][:, :-1].ravel()
    assert whole.mean() > 0.5  # on this board most moves tie with their mirror image
    assert errors[whole].max() < 1e-5 < errors[~whole].max()


def test_a_search_keeps_the_exact_chances():
    played = trajectories(simulations=30).ravel()
    legal = TINY.legal_moves(states := np.ascontiguousarray(played["state"]))
    np.testing.assert_allclose(played["q"][legal], chances(states)[legal], atol=1e-5)


def test_a_teachers_moves_are_worth_how_long_it_lasted():
    last = np.array([False, False, True])
    games = {"state": np.zeros((3, 16)), "q": np.ones((3, 4)), "action": np.zeros(3, int)}
    rows = algorithm_of(horizon=10).teacher_rows(games | {"last": last, "future": last})
    np.testing.assert_allclose(rows["q"][:, 0], [0.19, 0.1, 0], atol=1e-6)


def test_a_net_learns_the_exact_chances():
    overrides = ["game=2048-2x2", "net.widths=64,32", f"net.horizon={HORIZON}", "self_play.lives=2"]
    overrides += ["self_play.games=256", "learner.batch=256", "learner.steps_per_publish=4"]
    model = learn(load_config("2048-alphazero", [*overrides, "learner.learning_rate=0.01"]), 150)
    states = some_states("2048-2x2", 200, moves=6)
    found = LoadedModel(TINY, model).engine(states)[0]
    assert abs(found.max(1) - chances(states).max(1)).mean() < 0.02


def test_the_engine_and_pytorch_agree_on_a_chance():
    game, net = engine_game("2048"), NetConfig("relative", [32, 16], horizon=100)
    weights, states, found = weights_of(noisy_net("2048", net)), some_states("2048", 50), []
    for backend in ("native", "float32"):
        (evaluator := make_evaluator(game, net, backend)).load(weights)
        found.append(evaluator(states)[0])
    np.testing.assert_allclose(*found, atol=1e-5)
    assert 0.1 < found[0].max() < 1


@pytest.fixture(scope="module")
def table():
    overrides = ["game=2048-3x3", "ntuple.patterns=0 1 2 3 4/0 1 3 4", "ntuple.horizon=100"]
    config = load_config("2048-ntuple", [*overrides, "ntuple.lives=2"])
    learner = TableLearner(config.variant, config.ntuple, 0.5, 1, np.random.SeedSequence(0))
    for rate in (1, 0.3):
        learner.train(600, rate, games=2000)
    return table_model(config, learner._arrays["weights"])


def test_every_search_improves_on_a_tables_chances(table):
    def mean(search):
        return play("2048-3x3", Agent(search, table), 0, range(300)).results["score"].mean()

    greedy = mean(Greedy())
    assert greedy > 2000  # random play makes 180
    for search in (Expectimax(depth=2), Mcts(sims=32)):
        assert mean(search) > 1.05 * greedy


def greedy_moves(model, games):
    options = _engine.SearchOptions()
    runner = model.game.runner(options, seed=1, slots=50, games=games, whole_games=True)
    runner.run(model.engine, 10**9)
    return runner.take_trajectories()[0]


def test_the_points_shown_are_those_that_follow(table):
    model = LoadedModel(engine_game("2048-3x3"), table)
    moves = greedy_moves(model, 1000)
    values = model.values(np.ascontiguousarray(moves["state"]))
    shown = values[np.arange(len(moves)), moves["action"]]
    assert (shown == np.nanmax(values, 1)).all()
    assert (shown >= moves["reward"]).all()
    followed = points_to_come(moves["reward"], moves["last"])
    for fifth in np.array_split(shown.argsort(), 5):
        assert shown[fifth].mean() == pytest.approx(followed[fifth].mean(), rel=0.15)


def test_a_calibration_is_fitted_once(table, monkeypatch):
    game, states = engine_game("2048-3x3"), some_states("2048-3x3", 3)
    first = LoadedModel(game, table).values(states)
    monkeypatch.delattr("chancezero.loaded.fit")
    np.testing.assert_equal(LoadedModel(game, table).values(states), first)


def test_a_move_is_worth_its_reward_on_a_board_that_no_game_reached():
    game, net = engine_game("2048"), NetConfig("relative", [16], horizon=100)
    model = LoadedModel(game, NetModel("2048", net, weights_of(noisy_net("2048", net))))
    state = game.parse("65536 65536 8 4/2 4 16 2/4 8 2 4/2 4 8 2")
    assert np.nanmin(model.values(np.frombuffer(state, np.uint8)[None])) >= 131072


def test_an_algorithm_of_points_is_not_given_chances():
    config = load_config("2048-alphazero", ["algorithm.name=chancezero:Algorithm"])
    with pytest.raises(UsageError, match=r"learns points.* Add net\.horizon=null"):
        make_algorithm(config).check(config)


@pytest.mark.parametrize("recipe", ["2048-alphazero", "2048-ntuple"])
def test_a_win_is_not_learned_as_a_death(recipe):
    with pytest.raises(UsageError, match=r"avoid rules\.win_tile"):
        load_config(recipe, ["rules.win_tile=2048", "ntuple.horizon=300"])


def test_an_engine_search_in_self_play_gives_chances_and_not_points():
    overrides = ["game=2048-3x3", "search.name=expectimax", "search.full_share=1"]
    config = load_config("2048-alphazero", [*overrides, "self_play.games=16", "learner.batch=8"])
    inference, pushed = Inference(make_evaluators(config, False, 1)), []
    inference.set_weights(weights_of(noisy_net(config.game, config.net)), 0)
    net, seed = InferenceClient(inference.answer), np.random.SeedSequence(0)
    self_play = make_self_play(config, seed, net, pushed.append)
    while not pushed:
        self_play.step(0)
    assert pushed[0]["policy"].any()
    assert 0 < np.nanmax(pushed[0]["q"]) <= 1


def test_a_tables_initial_points_are_not_taken_for_a_logit():
    with pytest.raises(UsageError, match=r"Add ntuple\.horizon=null"):
        load_config("2048-ntuple", ["ntuple.initial_value=320000"])


@pytest.mark.parametrize("recipe", ["quantile", "take-it-easy-alphazero", "2048-alphazero-classic"])
def test_survival_is_refused_where_it_means_nothing(recipe):
    with pytest.raises(UsageError, match=r"Add net\.horizon=null"):
        load_config(recipe, ["net.horizon=100"])


def test_luck_and_a_notebook_count_points_and_not_chances(table):
    results = play("2048-3x3", Agent(Greedy(), table), 0, range(30), with_luck=True).results
    assert results["luck"].std() > 0.2 * results["score"].std()
    model = chancezero.load_model(table, "2048-3x3")
    data = chancezero.play(chancezero.Agent("greedy", model), games=2)
    np.testing.assert_allclose(data["q"], model.values(data["state"]), rtol=1e-5)
    assert np.nanmax(data["q"][0]) > 1000


def test_choosing_a_move_fits_no_calibration(table, monkeypatch):
    monkeypatch.delattr("chancezero.loaded.cached_fit")
    agent = chancezero.Agent("greedy", table, game="2048-3x3")
    assert agent.act(state := agent.game.start(0)) in agent.game.actions(state)


@pytest.fixture(scope="module")
def net_with_quantiles():
    overrides = ["game=2048-3x3", "net.widths=64,32", "net.horizon=50", "self_play.games=256"]
    overrides += ["learner.batch=256", "learner.steps_per_publish=4", "learner.learning_rate=0.01"]
    return learn(load_config("2048-quantile", overrides), 60)


def test_the_quantiles_are_those_of_the_points_that_follow(net_with_quantiles):
    model = LoadedModel(engine_game("2048-3x3"), net_with_quantiles)
    moves = greedy_moves(model, 1500)
    followed, moves = points_to_come(moves["reward"], moves["last"])[::19], moves[::19]
    rows = np.arange(len(moves))
    quantiles = model.quantiles(np.ascontiguousarray(moves["state"]))[rows, moves["action"]]
    assert (np.diff(quantiles) >= 0).all()
    for half in np.array_split(moves["q"][rows, moves["action"]].argsort(), 2):
        for level in (0.25, 0.5, 0.75):
            below = followed[half] < quantile_at(quantiles[half], level)
            assert below.mean() == pytest.approx(level, abs=0.07)


def test_the_likeliest_move_to_survive_is_best_by_every_criterion(net_with_quantiles):
    model = LoadedModel(engine_game("2048-3x3"), net_with_quantiles)
    states = some_states("2048-3x3", 200, moves=25)
    quantiles, best = model.quantiles(states), model.engine(states)[0].argmax(1)
    rewards = model.game.score_model()(states)[0][..., None]
    assert (np.maximum(quantiles[np.arange(200), best][:, None], rewards) >= quantiles - 1e-6).all()
    greedy, wary = (
        play("2048-3x3", Agent(search, net_with_quantiles), 0, range(40)).results["score"]
        for search in (Greedy(), Greedy(risk="target", score=1500))
    )
    np.testing.assert_equal(greedy, wary)


def test_a_move_that_must_lose_has_little_to_come_but_its_reward(net_with_quantiles):
    game = engine_game("2048-3x3")
    model = LoadedModel(game, net_with_quantiles)
    states = np.frombuffer(game.parse("64 64 8/8 16 32/16 32 8"), np.uint8)[None]
    assert model.quantiles(states)[0, 2:].min() == 128
    assert model._spread.quantiles(game, states, np.zeros(1)).max() < 1e-5


def test_a_net_of_survival_is_a_start_with_quantiles_or_without():
    plain, with_quantiles = map(load_config, ["2048-alphazero", "2048-quantile"])
    assert algorithm_of().shape(plain) == algorithm_of().shape(with_quantiles)


def test_integers_give_nearly_the_same_chances():
    game, net = engine_game("2048"), NetConfig("relative", [80, 16], horizon=100)
    weights, states, found = weights_of(noisy_net("2048", net)), some_states("2048", 50), []
    for backend in ("native", fastest_cpu_backend(game, net)):
        (evaluator := make_evaluator(game, net, backend)).load(weights)
        found.append(evaluator(states)[0])
    assert 0 < abs(found[0] - found[1]).max() < 0.01 * found[0].std()


def test_a_table_with_whole_draws_learns_the_exact_chances():
    overrides = ["game=2048-2x2", f"ntuple.horizon={HORIZON}", "ntuple.all_draws=8"]
    config = load_config("2048-ntuple", overrides)
    learner = TableLearner(config.variant, config.ntuple, 0.5, 1, np.random.SeedSequence(0))
    learner.train(600, 0.1, games=20_000)
    model = LoadedModel(TINY, table_model(config, learner._arrays["weights"]))
    states = some_states("2048-2x2", 200, moves=6)
    assert abs(model.engine(states)[0].max(1) - chances(states).max(1)).mean() < 0.005


def test_long_games_weigh_as_much_as_short_ones_in_the_quantiles():
    """Games of thousands of moves, which end far apart and so reach the fit at different times."""
    game = engine_game("2048")
    model = LoadedModel(game, open_model("pretrained-quads", "2048")).engine
    games = calibration.greedy_games(game, model, 100)
    scores = [
        points_to_come(each["reward"], each["last"])[np.roll(each["last"], 1)] for each in games
    ]
    spread = fit_spread(game, model, horizon=10, count=5, games=100)
    below = np.concatenate(scores)[:, None] < spread.lasting[0]
    np.testing.assert_allclose(below.mean(0), levels(5), atol=0.04)
