"""How true the points are that a model shows: at the opening, and in each fifth of the moves of its
own games, sorted by value and by move number.

    python benchmarks/values.py pretrained
"""

import argparse

import numpy as np

import chancezero

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--game", default="2048")
parser.add_argument("--games", type=int, default=500)
parser.add_argument("--seed", type=int, default=2026)
arguments = parser.parse_args()

agent = chancezero.Agent("greedy", arguments.model, game=arguments.game)
data = chancezero.play(agent, games=arguments.games, seed=arguments.seed)
game, rewards, rows = data["game"], data["reward"].astype(float), np.arange(len(data["game"]))
shown = data["q"][rows, data["action"]]
followed = np.bincount(game, rewards).cumsum()[game] - rewards.cumsum() + rewards
numbers = rows - np.searchsorted(game, game)


def report(name: str, moves: np.ndarray) -> None:
    says, scores = shown[moves].mean(), followed[moves].mean()
    print(f"{name:20} says {says:10,.0f}  scores {scores:10,.0f}  {says / scores - 1:+7.1%}")


report("the opening", numbers == 0)
for order, key in {"value": shown, "move number": numbers}.items():
    for fifth, moves in enumerate(np.array_split(key.argsort(), 5), 1):
        report(f"{order}, fifth {fifth}", moves)
