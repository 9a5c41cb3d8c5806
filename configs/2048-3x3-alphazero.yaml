# AlphaZero for 2048 on a 3x3 board, tuned by regret for ten minutes.
game: 2048-3x3
stop:
  minutes: 10
algorithm:
  td_lambda: 0.8
search:
  full_share: 0.005
self_play:
  games: 4096
  chunk: 16
replay:
  capacity: 131072
learner:
  learning_rate: 0.006
  steps_per_publish: 6
