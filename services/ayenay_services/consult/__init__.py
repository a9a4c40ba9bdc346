"""Isolated consultation, and the summa."""
