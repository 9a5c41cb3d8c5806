# An n-tuple table for 2048, for an hour, with fewer pauses to save it.
game: "2048"
stop:
  minutes: 60
algorithm:
  name: ntuple
  td_lambda: 0.5
ntuple:
  relative_from: 128
eval:
  every_minutes: 15
  final_agent: greedy
  final_games: 1000
checkpoint:
  every_minutes: 15
  keep: 2
