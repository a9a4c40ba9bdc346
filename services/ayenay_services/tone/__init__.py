"""The gate: the send-or-hold verdict on a message to people."""
