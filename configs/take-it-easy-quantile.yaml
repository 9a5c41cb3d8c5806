# The distribution of the points to come in Take It Easy, tuned for twenty minutes.
game: take-it-easy
stop:
  minutes: 20
algorithm:
  name: quantile
  quantile_share: 0.125  # play needs only the mean, and the rest is dear
net:
  name: lines
  widths: [32, 32, 32]
  quantiles: 32
search:
  full_share: 0
  temperature: [3, 1]
self_play:
  games: 256  # each move brings dozens of values for its target
  chunk: 1
  restart_share: 0
replay:
  samples_per_insert: 6
learner:
  batch: 512
  learning_rate: 0.004
  adam_beta2: 0.99
  steps_per_publish: 8
eval:
  every_minutes: 2
  games: 1000
  final_agent: greedy
  final_games: 20000
