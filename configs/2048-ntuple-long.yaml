# A larger n-tuple table for 2048, for an hour, with fewer pauses to save it.
base: 2048-ntuple
stop:
  minutes: 60
ntuple:
  patterns: 8x6/quads
eval:
  every_minutes: 15
checkpoint:
  every_minutes: 15
