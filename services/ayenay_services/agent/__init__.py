"""Runs a language model as a member."""
