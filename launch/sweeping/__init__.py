"""What `sweep` and `report` do."""
