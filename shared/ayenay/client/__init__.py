"""The Python client. docs/python.md is its manual."""
