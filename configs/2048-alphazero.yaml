# AlphaZero for 2048, tuned to learn the most in ten minutes.
# The defaults in docs/configuration.md are the rest of this recipe.
stop:
  minutes: 10
