# The distribution of the points to come in a tiny dice game.
game: dice
stop:
  minutes: 0.25
algorithm:
  name: quantile
net:
  name: mlp
  widths: [64, 64]
  quantiles: 32
search:
  full_share: 0
  temperature: 2
self_play:
  games: 512
  chunk: 1
  restart_share: 0
learner:
  batch: 128
eval:
  final_agent: greedy
  final_games: 10000
