# For the tables that have no `ntuple.relative_from`.
game: "2048"
stop:
  minutes: 5
algorithm:
  name: ntuple
  td_lambda: 0.5
ntuple:
  downgrade_from: 8192
  relative_from: null
eval:
  every_minutes: 3
  final_agent: greedy
  final_games: 1000
checkpoint:
  every_minutes: 3
  keep: 2
