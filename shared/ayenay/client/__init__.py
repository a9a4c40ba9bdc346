"""The Python client. docs/reference/python.md is its manual."""
