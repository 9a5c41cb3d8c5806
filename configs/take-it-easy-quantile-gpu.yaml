# The quantile net for Take It Easy, at a size for a GPU.
base: take-it-easy-quantile
stop:
  minutes: 120
net:
  widths: [128, 128, 128, 128, 128]
self_play:
  games: 1024
replay:
  samples_per_insert: 1.5
  ratio_gpus: 1
  share: 1  # further GPUs then renew the targets faster
learner:
  batch: 2048
  learning_rate: 0.002
  repeats: 3  # these samples need not travel from replay
eval:
  every_minutes: 10
