"""All that only Take It Easy has. Internal."""
