"""What travels on the bus and what stands in the ledger. Data only; docs/wire.md describes it."""
