"""The HTTP API under /v1: one table of operations, from which its routes and its OpenAPI document are made."""
