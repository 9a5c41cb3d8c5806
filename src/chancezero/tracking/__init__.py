"""A run's metrics: their file, and their copy in Weights & Biases."""
