"""The services, the local stack and the command line."""
