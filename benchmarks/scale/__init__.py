"""An empty ledger beside one of a million entries: throughput, and every command, query and page."""
