"""Learns whom to believe, from the evidence in the ledger: trust, credit, and the weights that others read."""
