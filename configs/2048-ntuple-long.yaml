# An n-tuple table for 2048, for an hour, with fewer pauses to save it.
base: 2048-ntuple
stop:
  minutes: 60
eval:
  every_minutes: 15
checkpoint:
  every_minutes: 15
