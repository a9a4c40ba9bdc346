"""Checks receipts and exports with no server: hashes, proofs, signatures, and a recount of each verdict."""
