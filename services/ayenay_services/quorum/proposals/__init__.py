"""Opening and withdrawing proposals."""
