"""The command's checks and the routes, in this process and with no browser."""

import json
import socket
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient

from chancezero.errors import UsageError
from chancezero.launch.cli import main
from chancezero.quantiles import levels
from chancezero.records import MAX_BYTES, parse_record
from chancezero.rules import Rules, Variant
from chancezero.viewer.advice import Advice, Adviser
from chancezero.viewer.commands import serving
from chancezero.viewer.commands.serving import prepare_menu
from chancezero.viewer.live_game import LiveGame
from chancezero.viewer.review import review
from chancezero.viewer.web import answers, server
from chancezero.viewer.web.analyses import advice_json
from chancezero.viewer.web.answers import Answers

ORIGIN = "http://127.0.0.1:2048"
BOARD = "2 2 4 0/0 0 0 0/0 0 0 0/0 0 0 8"
POSITION = {"game": "2048", "start": BOARD, "position": BOARD, "score": 100}


def client_of(menu, listed, seconds=1):
    return TestClient(server.make_app(Answers(menu, listed, seconds)), base_url=ORIGIN)


@pytest.fixture(scope="module")
def offer(models):
    return prepare_menu(None, "greedy", [], models)


@pytest.fixture(scope="module")
def client(offer):
    with client_of(*offer) as client:
        yield client


def ask(client, route, **fields):
    response = client.post(f"/api/{route}", json=fields)
    assert response.status_code == 200, response.text
    return response.json()


def history(record):
    keys = json.loads(record.to_bytes())
    return {
        "players": [],
        **{key: keys[key] for key in ("game", "rules", "start", "moves", "draws")},
    }


def first_moves(variant, count):
    live = LiveGame(variant, seed=3)
    while not live.over and live.count < count:
        live.move(live.legal[0])
    return live.record()


def test_each_model_is_offered_first_for_its_own_game(models):
    menu, listed = prepare_menu(None, "mcts", ["sims=4"], models[::-1])
    assert listed == ["take-it-easy", "2048"]
    for game, model in zip(["2048", "take-it-easy"], models, strict=True):
        names = [adviser.name for adviser in menu.advisers(game)]
        assert names[0] == f"mcts sims=4 with {model}"
        quickest = "greedy" if game == "2048" else "mcts sims=1"  # which solves the endgame
        assert {f"{quickest} with {model}", "greedy with heuristic", "monte-carlo"} < set(names)
        assert len(set(names)) == len(names)


def test_a_built_in_model_goes_to_the_games_that_have_it():
    menu, listed = prepare_menu(None, "minimax", [], ["eumr"])
    assert listed == ["2048", "take-it-easy"]
    assert menu.adviser("2048").name == "minimax with eumr"
    assert "minimax" not in menu.adviser("take-it-easy").name


def test_rules_hold_for_every_agent_of_the_game():
    menu, listed = prepare_menu("2048-3x3", None, ["rules.win_tile=64"], [])
    assert listed[0] == "2048-3x3"
    assert {adviser.variant.rules.win_tile for adviser in menu.advisers("2048-3x3")} == {64}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nowhere"], "there is no model 'nowhere'"),
        (["--agent", "expectimux"], "Did you mean 'expectimax'?"),
        (["--game", "dice"], "no drawing of the game 'dice'"),
        (["--seconds", "nan"], "--seconds is nan"),
        (["--seconds", "0"], "--seconds is 0"),
        (["--port", "65536"], "--port is 65536"),
    ],
)
def test_a_bad_command_line_is_explained(arguments, message, capsys):
    assert main(["ui", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setattr(serving, "find_spec", lambda name: None)
    assert main(["ui"]) == 2
    assert 'pip install ".[ui]"' in capsys.readouterr().err


def test_it_listens_on_loopback_and_passes_over_only_the_usual_port_if_taken(monkeypatch):
    with server.listen(0) as first:
        host, port = first.getsockname()
        assert host == "127.0.0.1"
        assert first.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        with pytest.raises(UsageError, match=f"cannot listen on port {port}: Address already in"):
            server.listen(port)
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.listen(None) as second:
            assert second.getsockname()[1] != port


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": ORIGIN}, 200),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "other.invalid:2048"}, 403),
        ({"host": "other.invalid", "origin": "http://other.invalid"}, 403),
        ({"host": "127.0.0.1.other.invalid"}, 403),
        ({"origin": "http://other.invalid"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    assert client.post("/api/advice", json=POSITION, headers=headers).status_code == status


def test_only_the_pages_own_files_are_served_and_allowed(client):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/main.js").status_code == 200
    for path in ("/%2e%2e/server.py", "/docs", "/openapi.json"):
        assert client.get(path).status_code == 404


def test_a_request_is_limited_in_size(client):
    assert (
        client.post("/api/move", content=bytes(server.MOST_QUESTION_BYTES + 1)).status_code == 413
    )
    assert client.post("/api/move", content=iter([b"{}"])).status_code == 411
    assert client.post("/api/open?name=a", content=bytes(MAX_BYTES + 2)).status_code == 413
    refusal = client.post("/api/open?name=a", content=bytes(MAX_BYTES + 1))
    assert refusal.text.startswith("a: a record is at most")


@pytest.mark.parametrize(
    "change",
    [
        {"agent": "runs/mine"},
        {"model": "runs/mine"},
        {"agent": "greedy with runs/mine"},
        {"game": "dice"},
        {"game": "\ud800"},
        {"position": "\ud800"},
        {"move": "\ud800"},
        {"move": "sideways"},
        {"rules": {"win_tile": 3}},
        {"rules": {"win_tile": 10**30}},
        {"rules": {"net.name": 1}},
        {"rules": {"\ud800": 1}},
        {"score": float("nan")},
        {"more": 10**6},
    ],
    ids=ascii,
)
def test_a_malformed_question_is_refused(client, change):
    def status(fields):
        headers = {"content-type": "application/json"}
        return client.post("/api/move", content=json.dumps(fields), headers=headers).status_code

    good = {**POSITION, "seed": 1, "moves": 0, "move": "left", "more": 1}
    assert (status(good), status(good | change)) == (200, 400)


def test_a_search_without_end_is_cut_short(monkeypatch):
    analyse, calls = Adviser.analyse, []

    def noted(self, states, scores, **options):
        calls.append((len(states), analyses := analyse(self, states, scores, **options)))
        return analyses

    client = client_of(*prepare_menu("2048", "expectimax", ["depth=100"], ["heuristic"]), 0.01)
    monkeypatch.setattr(Adviser, "analyse", noted)
    advice = ask(client, "advice", **POSITION)
    (frame,) = ask(client, "move", **POSITION, seed=1, moves=0, move=None, more=1)["frames"]
    assert (len(advice["moves"]), advice["cut_short"]) == (4, True)
    assert frame["player"] == advice["by"] == "expectimax depth=100 with heuristic, cut short"
    refused = client.post("/api/review", json=history(first_moves(Variant("2048"), 3)))
    assert "needs over 0.3 s for move 1" in refused.text
    assert [bool(analyses.cut_short.all()) for _, analyses in calls] == [True] * 3


def test_a_move_says_how_the_tiles_slide(client):
    (frame,) = ask(client, "move", **POSITION, seed=1, moves=0, move="left")["frames"]
    assert frame["slides"] == [[0, 0], [1, 0], [2, 1], [15, 12]]
    assert (frame["score"], frame["board"]["tiles"][:2]) == (104, [4, 4])


def test_only_a_finished_search_comes_along_with_a_move(client, monkeypatch):
    question = {**POSITION, "seed": 1, "moves": 0, "move": "left", "advised": True}
    with monkeypatch.context() as patch:
        patch.setattr(answers, "_GLANCE_SECONDS", 60)  # however busy the machine is
        moved = ask(client, "move", **question)
    after = {key: moved["frames"][0][key] for key in ("position", "score")}
    separate = ask(client, "advice", **POSITION | after)
    assert moved["advice"] == separate
    slow = client_of(*prepare_menu("2048", "expectimax", ["depth=100"], ["heuristic"]))
    assert ask(slow, "move", **question) == moved | {"advice": None}


def test_the_values_are_the_models_plus_the_score(client, offer):
    adviser = offer[0].adviser("2048")
    values = adviser.advise(adviser.game.parse(BOARD)).values
    advice = ask(client, "advice", **POSITION)
    assert {move["move"]: move["value"] - 100 for move in advice["moves"]} == pytest.approx(values)
    assert advice["expected"] == pytest.approx(100 + max(values.values()))


def test_a_uniform_distribution_gives_level_bins(offer):
    quantiles = 100 * levels(50).astype(float)
    advice = Advice(0, {0: 50.0}, True, {}, {0: quantiles}, {}, 1, False, "")
    shown = advice_json(offer[0].adviser("take-it-easy"), advice, 1000)
    spread, edges = shown["moves"][0]["spread"], np.array(shown["edges"])
    assert [spread[key] for key in ("low", "median", "high")] == pytest.approx([1010, 1050, 1090])
    assert spread["shares"] == pytest.approx(np.diff(edges.clip(1000, 1100)) / 100, abs=1e-4)


def test_every_agent_advises_and_reviews(client):
    for game in client.get("/api/setup").json()["games"][:2]:
        (frame,) = ask(client, "start", game=game["name"], seed=0, position=game["example"])[
            "frames"
        ]
        about = {"game": game["name"], "start": frame["position"]}
        for agent in game["agents"]:
            advice = ask(client, "advice", **about, position=about["start"], score=0, agent=agent)
            assert sorted(move["move"] for move in advice["moves"]) == sorted(frame["legal"])
            assert advice["sampled"] == (agent == "monte-carlo")
            assert advice["edges"] or not advice["sampled"]
            empty = ask(client, "review", **about, players=[], moves=[], draws=[], agent=agent)
            assert (len(empty["values"]), empty["mistakes"]) == (1, [])


@pytest.mark.parametrize("stretch", [-1, 60])
def test_a_review_is_that_of_the_command_wherever_the_clock_divides_it(offer, monkeypatch, stretch):
    monkeypatch.setattr(answers, "_STRETCH_SECONDS", stretch)
    client = client_of(*offer, seconds=60)
    record = first_moves(Variant("take-it-easy"), 19)
    expected = review(record, offer[0].adviser("take-it-easy"))
    reached = []
    while not (found := ask(client, "review", **history(record)))["done"]:
        reached.append(len(found["costs"]))
    assert reached == ([10] if stretch > 0 else list(range(1, 19)))
    assert found["costs"] == [move.cost for move in expected.moves]
    assert (found["luck"], found["skill"]) == pytest.approx((expected.luck, expected.skill))
    assert found["mistakes"][0]["index"] == expected.mistakes()[0].number - 1
    assert (len(found["values"]), found["values"][-1]) == (20, record.score)


def test_a_record_keeps_its_own_rules(client):
    record = first_moves(Variant("2048", Rules(win_tile=16)), 1000)
    opened = client.post("/api/open?name=won", content=record.to_bytes()).json()
    assert (opened["rules"], opened["frames"][-1]["over"]) == ({"win_tile": 16}, True)
    last = {"position": record.position(-1), "rules": opened["rules"]}
    assert "the game is over" in client.post("/api/advice", json=POSITION | last).text
    first = ask(client, "advice", **POSITION, rules=opened["rules"])
    assert "trained under other rules" in first["meaning"]
    assert "other rules" not in ask(client, "advice", **POSITION)["meaning"]
    saved = client.post(
        "/api/save", json=history(record) | {"players": [["me", len(record.actions)]]}
    )
    assert parse_record(saved.content) == replace(record, agent="me")


def test_a_request_never_starts_the_solver():
    client = client_of(*prepare_menu("2048-2x2", "greedy", [], ["exact"]))
    question = {"game": "2048-2x2", "start": "2 0/0 2", "position": "2 0/0 2", "score": 0}
    assert ask(client, "advice", **question)["expected"] > 0
    refusal = client.post("/api/advice", json=question | {"rules": {"win_tile": 16}})
    assert "exact was solved for other rules" in refusal.text
