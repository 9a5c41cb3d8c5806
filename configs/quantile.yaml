# The distribution of the points to come in any game: add game=NAME, module:Class or a C++ header.
base: alphazero
algorithm:
  name: quantile
  draws: 4
  huber: 0.001  # the plain quantile loss, whatever the size of the points
  quantile_share: 0.25
net:
  quantiles: 32
search:
  full_share: 0
  temperature: [0.1, 0.02]  # its targets are those of the best move, whichever is played
self_play:
  games: 256
  chunk: 1
replay:
  samples_per_insert: 4
learner:
  target_steps: 16
