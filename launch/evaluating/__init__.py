"""What `eval` does, and the Ray tasks that play every evaluation's games."""
