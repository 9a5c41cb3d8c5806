"""What search and each kind of risk gain over greedy play, on the same deals.

    .venv/bin/python benchmarks/take_it_easy.py RUN [--games 20000] [--sims 64]

A gain is a mean of per-deal differences, with its standard error.
"""

import numpy as np
from harness import main

from chancezero.configs.agent_choice import prepare_agent
from chancezero.evaluation import play as playing
from chancezero.evaluation.statistics import mean_and_error, summarise
from chancezero.quantiles import Numbers

GAME = "take-it-easy"
TARGET = 200
ALPHA = 0.25


def show(label: str, values: Numbers) -> None:
    print("{:<44}{mean:8.3f} +/- {stderr:.3f}".format(label, **mean_and_error(values)), flush=True)


def worst_share(scores: Numbers) -> Numbers:
    """Terms whose mean is that of the worst ALPHA of the scores."""
    bound = np.quantile(scores, ALPHA, method="inverted_cdf")
    return bound + np.minimum(scores - bound, 0) / ALPHA


def gains(model: str = "pretrained", *, games: int = 20_000, sims: int = 64, seed: int = 1) -> None:
    def play(search: str, *settings: str, luck: bool = False) -> np.ndarray:
        game, agent = prepare_agent(GAME, search, settings, model)
        return playing.play(game, agent, seed, range(games), with_luck=luck).results

    greedy = play("greedy", luck=True)
    scores, adjusted = greedy["score"], greedy["score"] - greedy["luck"]
    show("greedy", scores)
    show("greedy, less luck", adjusted)
    print(f"worst decile gap: {summarise(GAME, greedy)['calibration']['worst_gap']:.2%}")

    bold = play("greedy", "risk=target", f"score={TARGET}")["score"]
    show(f"greedy: percent of games at {TARGET} or more", 100.0 * (scores >= TARGET))
    show("risk=target gains", 100.0 * (bold >= TARGET) - 100.0 * (scores >= TARGET))
    show("  and changes the mean by", bold - scores)

    safe = play("greedy", "risk=cvar", f"alpha={ALPHA}")["score"]
    show(f"greedy: mean of the worst {ALPHA:.0%}", worst_share(scores))
    show("risk=cvar gains", worst_share(safe) - worst_share(scores))
    show("  and changes the mean by", safe - scores)

    searched = play("mcts", f"sims={sims}", luck=True)
    show(f"mcts sims={sims}", searched["score"])
    show("mcts gains, less luck", searched["score"] - searched["luck"] - adjusted)


if __name__ == "__main__":
    main(gains)
