"""The Merkle tree, checkpoints, proofs, receipts, exports, erasure and the event feed."""
