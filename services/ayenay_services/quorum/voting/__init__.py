"""Casting votes, and the ballots that ask for them."""
