# An n-tuple table for 2048, tuned to learn the most in five minutes.
# docs/ntuple.md explains the `ntuple` section, whose defaults are the rest of the recipe.
stop:
  minutes: 5
algorithm:
  name: ntuple
  td_lambda: 0.5
# Saving a table takes seconds, and the games that train it already show how well it plays.
eval:
  every_minutes: 3
  final_agent: greedy
  final_games: 1000
checkpoint:
  every_minutes: 3
  keep: 2
