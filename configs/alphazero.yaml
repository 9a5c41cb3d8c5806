# AlphaZero for any game: add game=NAME, module:Class or a C++ header.
stop:
  minutes: 10
algorithm:
  td_lambda: 0.5
net:
  name: auto
  widths: [256, 64, 64]
search:
  full_share: 0.02
  # Nothing else would try a move whose first values are poor. The end learns greedy play's values.
  temperature: [0.1, 0.02, 0]
  temperature_unit: scale
self_play:
  games: 512
  restart_share: 0
replay:
  samples_per_insert: 2
learner:
  batch: 256
  learning_rate: 0.003
  steps_per_publish: 16
eval:
  games: 200
  final_agent: greedy
  final_games: 2000
