"""Routing work to a pool, red-team checks and escalation."""
