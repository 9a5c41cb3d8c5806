# For the runs that began with an `mlp` net.
game: "2048"
stop:
  minutes: 10
