# AlphaZero for 2048 with a net for a GPU.
game: "2048"
stop:
  minutes: 120
net:
  name: relations
  widths: [1024, 256, 128]
self_play:
  games: 8192
  restart_share: 0.7
learner:
  learning_rate: 0.001
  steps_per_publish: 32  # the weights have 14 MB
eval:
  every_minutes: 5
  final_agent: mcts sims=64
