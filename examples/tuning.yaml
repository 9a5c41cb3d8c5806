# Changes one thing at a time, and compares each change with the recipe at equal time.
#     chancezero sweep examples/tuning.yaml --run runs/tuning
title: The learning rate and the net's width
seed: 1
baseline: default
agent: greedy
games: 500
train:
  config: 2048-alphazero
  seed: [0, 1, 2]
  stop.minutes: 3
  eval.every_minutes: 0.5
cells:
  - label: default
  - train:
      learner.learning_rate: [0.001, 0.004]
  - label: wide
    train:
      net.widths: [384, 32, 32]
