"""The real rules under a seeded network, clock and crashes. `python -m tests.promises.simulation` runs many seeds."""
