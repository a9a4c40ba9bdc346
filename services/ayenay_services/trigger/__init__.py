"""Raises proposals by itself, from failures, drift and the signals that members publish."""
