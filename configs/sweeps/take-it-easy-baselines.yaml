# Every agent for Take It Easy that needs no training.
title: Agents for Take It Easy that need no training
game: take-it-easy
seed: 1
games: 500
cells:
  - agent: monte-carlo
  - agent: uct
  - {agent: uct, model: heuristic, games: 1000}
  - {agent: expectimax, depth: 2, model: heuristic, games: 1000}
  - {agent: [minimax, alphabeta], depth: 2, model: heuristic}
  - {agent: mcts, sims: 64, model: score}
  - {agent: greedy, model: [heuristic, score], games: 10000}
  - {agent: random, games: 10000}
