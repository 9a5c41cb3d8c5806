"""What `watch`, `play`, `render`, `hint` and `review` do with their arguments. Internal."""
