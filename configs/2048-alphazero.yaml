# AlphaZero for 2048, tuned to learn the most in ten minutes.
# The defaults in docs/configuration.md are the rest of this recipe.
game: "2048"
stop:
  minutes: 10
net:
  name: relations
self_play:
  games: 8192  # more make Ray's calls cheaper, but stay longer in step with each other
  restart_share: 0.6
learner:
  learning_rate: 0.003
