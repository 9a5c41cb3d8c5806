# AlphaZero for 2048 on a 3x3 board, tuned by regret for ten minutes.
game: 2048-3x3
stop:
  minutes: 10
net:
  name: mlp
  widths: [256, 128, 64]
search:
  sims: 32
  # Moves seen count most at first, and the moves not played count more towards the end.
  full_share: [0.002, 0.03]
self_play:
  chunk: 12
  restart_share: 0
replay:
  capacity: 131072
learner:
  learning_rate: 0.004
  steps_per_publish: 8
eval:
  games: 200
  final_games: 1000
