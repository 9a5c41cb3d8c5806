# The quantile net for Take It Easy, wider, for hours on a CPU.
base: take-it-easy-quantile
stop:
  minutes: 120
algorithm:
  shortlist: 1
net:
  widths: [48, 48, 48]
learner:
  learning_rate: 0.003
eval:
  every_minutes: 10
