"""A run as it is stored: its folder, config, checkpoints and budget. Internal."""
