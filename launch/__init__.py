"""The command line, the driver and everything that touches Ray. Internal."""
