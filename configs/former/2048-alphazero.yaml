# For the runs that began with an `mlp` net.
game: "2048"
stop:
  minutes: 10
net.name: mlp
self_play: {games: 16384, restart_share: 0}
learner.learning_rate: 0.002
