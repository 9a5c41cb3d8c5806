# The quantile net for Take It Easy, wider, for hours on a CPU.
game: take-it-easy
stop:
  minutes: 120
algorithm:
  name: quantile
  shortlist: 1
  quantile_share: 0.125  # play needs only the mean, and the rest is dear
net:
  name: lines
  widths: [48, 48, 48]
  quantiles: 32
search:
  full_share: 0
  temperature: [3, 1]
self_play:
  actors: 1  # replay must hold every stage of the games in flight, which all move in step
  games: 2048
  chunk: 1
replay:
  capacity: 38912  # 19 moves of each
  samples_per_insert: 1.5
learner:
  batch: 512
  learning_rate: 0.003
  adam_beta2: 0.99
  steps_per_publish: 8
  repeats: 3
eval:
  every_minutes: 10
  games: 1000
  final_agent: greedy
  final_games: 20000
