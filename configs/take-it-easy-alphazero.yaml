# AlphaZero for Take It Easy.
game: take-it-easy
stop:
  minutes: 10
algorithm:
  td_lambda: 0.3
net:
  name: lines
  widths: [32, 32, 32]
search:
  sims: 64
  temperature: [3, 0.5]
self_play:
  chunk: 4
  restart_share: 0
replay:
  capacity: 77824
  samples_per_insert: 1
learner:
  batch: 1024
  learning_rate: 0.005
  steps_per_publish: 8
eval:
  games: 2000
  final_agent: mcts sims=64
  final_games: 2000
