"""What `watch`, `play`, `render`, `hint`, `review` and `ui` do with their arguments."""
