"""The local stack: real servers on loopback, kept in one folder."""
