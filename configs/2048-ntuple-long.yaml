# A larger n-tuple table for 2048, for an hour. It takes about 3 GB of memory.
game: "2048"
stop:
  minutes: 60
algorithm:
  name: ntuple
  td_lambda: 0.5
ntuple:
  patterns: 8x6/quads
  restart_share: 0.8
  downgrade_from: 16384
eval:
  every_minutes: 15
  final_agent: greedy
  final_games: 1000
checkpoint:
  every_minutes: 15
  keep: 2
