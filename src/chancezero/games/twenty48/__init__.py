"""All that only 2048 has, on a board of any size. Internal."""
