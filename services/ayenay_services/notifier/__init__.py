"""The one way out to people: the signal filter, the outbox and delivery."""
