"""Proposals, votes, verdicts, grants and outcomes."""
