# The quantile net for Take It Easy, at a size for a GPU.
base: take-it-easy-quantile
stop:
  minutes: 120
net:
  widths: [128, 128, 128, 128, 128]
self_play:
  games: 4096
replay:
  capacity: 77824  # 19 moves of each
learner:
  batch: 2048
  learning_rate: 0.002
eval:
  every_minutes: 10
