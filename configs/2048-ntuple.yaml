# An n-tuple table for 2048, tuned to learn the most in five minutes.
stop:
  minutes: 5
algorithm:
  name: ntuple
ntuple:
  horizon: 500
  lives: 4
  all_draws: 2
  sum_bias: true
# Saving a table takes seconds, and the games that train it already show how well it plays.
eval:
  every_minutes: 3
  final_agent: greedy
  final_games: 1000
checkpoint:
  every_minutes: 3
  keep: 2
