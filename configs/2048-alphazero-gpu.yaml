# AlphaZero for 2048 with a net for a GPU.
base: 2048-alphazero-long
net:
  widths: [1024, 256, 128]
replay:
  ratio_gpus: 2
learner:
  learning_rate: 0.001
  steps_per_publish: 32  # the weights have 14 MB
