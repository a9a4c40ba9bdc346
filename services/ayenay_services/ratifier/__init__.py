"""The window in which a council reviews provisional decisions, and the order in which they are undone."""
