"""Probes, each council's mode, and unity audits."""
