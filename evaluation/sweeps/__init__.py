"""Sweeps: their grid, their stored games, and what those amount to. Internal."""
