# Every agent for 2048 that needs no training, in under two minutes on two cores.
title: Agents for 2048 that need no training
game: "2048"
seed: 1
# The longest games come first, so that the short ones fill the cores at the end.
cells:
  - {agent: expectimax, leaves: 1e4, model: heuristic, games: 16}
  - {agent: expectimax, leaves: 1e3, model: heuristic, games: 60}
  - {agent: uct, model: heuristic, games: 60}
  - {agent: uct, games: 60}
  - {agent: monte-carlo, rollouts: 50, horizon: 20, games: 60}
  - {agent: [minimax, alphabeta], depth: 3, model: heuristic, games: 100}
  - {agent: expectimax, depth: 3, model: heuristic, games: 100}
  - {agent: expectimax, depth: 2, model: [heuristic, eumr, score], games: 400}
  - {agent: mcts, sims: 64, model: score, games: 200}
  - {agent: greedy, model: [heuristic, eumr, score], games: 2000}
  - {agent: random, games: 2000}
