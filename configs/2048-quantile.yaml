# The distribution of the points to come in 2048.
stop:
  minutes: 10
algorithm:
  name: quantile
  draws: 2
  quantile_share: 0.25
net:
  name: mlp
  quantiles: 16
search:
  full_share: 0
self_play:
  games: 512
  chunk: 1
  restart_share: 0
replay:
  capacity: 4096
  samples_per_insert: 1
learner:
  batch: 512
  learning_rate: 0.002
  steps_per_publish: 4
