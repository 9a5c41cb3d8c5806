# The quantile net for Take It Easy, at a size for a GPU.
base: take-it-easy-quantile
stop:
  minutes: 120
net:
  widths: [128, 128, 128, 128, 128]
replay:
  capacity: null
  ratio_gpus: 1
learner:
  batch: 2048
  learning_rate: 0.002
eval:
  every_minutes: 10
