# Score against MCTS simulations a move. Add model=RUN.
title: Score against simulations
seed: 1
games: 100
agent: mcts
sims: [256, 64, 16, 4, 1]
