# An n-tuple table for 2048, for an hour. Restarts give the late stages more of the moves.
game: "2048"
stop:
  minutes: 60
algorithm:
  name: ntuple
  td_lambda: 0.5
ntuple:
  restart_share: 0.8
  downgrade_from: 8192
eval:
  every_minutes: 15
  final_agent: greedy
  final_games: 1000
checkpoint:
  every_minutes: 15
  keep: 2
