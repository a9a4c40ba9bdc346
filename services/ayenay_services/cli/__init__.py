"""The `ayenay` command."""
