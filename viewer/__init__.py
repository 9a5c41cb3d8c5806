"""Views of games: the terminal, pictures and the browser page. Internal."""
