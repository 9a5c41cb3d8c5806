# The published quantile recipe for Take It Easy (polarbart/TakeItEasyAI). It wants a GPU.
# docs/method.md lists where it differs.
game: take-it-easy
stop:
  games: 2457600  # 150 rounds of 16,384
algorithm:
  name: quantile
  draws: 16  # about as many as there are pieces left
  huber: 1
  mean_weight: 0
net:
  name: dense
  widths: [2048, 1024, 512]
  quantiles: 100
search:
  full_share: 0
  temperature: [4, 0]
self_play:
  games: 128
  chunk: 1
  restart_share: 0
replay:
  capacity: 311296  # the moves of one round
  samples_per_insert: 8
learner:
  batch: 128
  learning_rate: 0.0003
  steps_per_publish: 8
eval:
  every_minutes: 5
  games: 200
  final_agent: greedy
  final_games: 1000
