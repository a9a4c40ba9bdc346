"""Claims, leases and outcomes."""
