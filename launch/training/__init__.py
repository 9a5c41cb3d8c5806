"""What `train` does: the plan, the run's folder, the trainers and the driver around them."""
