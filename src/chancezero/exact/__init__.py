"""Perfect play in the games that are small enough to solve. Internal."""
