# The distribution of the points to come in 2048, from a net's chance of surviving.
base: 2048-alphazero
net:
  quantiles: 32
eval:
  every_minutes: 5  # each evaluation first plays the games that the quantiles are measured on
  final_agent: greedy
  final_games: 1000
