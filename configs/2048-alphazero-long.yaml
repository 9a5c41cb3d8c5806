# AlphaZero for 2048 with a wider net, for hours on a CPU.
game: "2048"
stop:
  minutes: 120
net:
  name: relations
  widths: [256, 64, 32]
self_play:
  restart_share: 0.7
learner:
  batch: 2048
eval:
  every_minutes: 5
  final_agent: mcts sims=64
