"""From a model to a plot, as cells that Jupyter and most editors run one at a time.

python notebook.py writes expectations.png.
"""

# %% Load the shipped net, and ask it about a position.
import matplotlib.pyplot as plt
import numpy as np

import chancezero

game = chancezero.make_game("2048")
model = chancezero.load_model("pretrained", game="2048")
state = game.parse("0 0 2 2/0 4 8 16/0 0 32 64/2 128 256 512")
for move, points in zip(game.action_names, model.values([state])[0], strict=True):
    print(f"{move:6}{points:10,.0f} points to come")  # nan if the move is illegal

# %% Play a few games. Each array has a row for every move.
data = chancezero.play(chancezero.Agent("greedy", model), games=5, seed=0)
print("scores:", np.bincount(data["game"], data["reward"]))

# %% Plot the final score that the net expects as each game goes on.
figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
for number in np.unique(data["game"]):
    rewards, q = (data[name][data["game"] == number] for name in ("reward", "q"))
    made = rewards.cumsum() - rewards
    (line,) = axes.plot(made + np.nanmax(q, axis=1), linewidth=0.7)
    axes.plot(len(rewards), rewards.sum(), "o", color=line.get_color())
axes.set(xlabel="move", ylabel="expected final score", title="A dot marks how each game ended")
axes.yaxis.set_major_formatter("{x:,.0f}")
figure.savefig("expectations.png")
