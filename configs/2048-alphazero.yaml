# AlphaZero for 2048, tuned to learn the most in ten minutes.
# The defaults in docs/reference.md are the rest of this recipe.
stop:
  minutes: 10
net:
  name: relative
  horizon: 300
search:
  all_draws: 4
self_play:
  lives: 4
  noisy_share: 0.1
