"""Making a run's roles from its config, and sizing them to the hardware, without Ray. Internal."""
