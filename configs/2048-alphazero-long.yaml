# AlphaZero for 2048 with a wider net, for hours on a CPU.
base: 2048-alphazero
stop:
  minutes: 120
net:
  widths: [256, 64, 32]
self_play:
  noisy_share: 0.2
learner:
  learning_rate: 0.002
eval:
  every_minutes: 5
