"""Provisional authority and its limits, breaking the glass, freezes, ratification and undo."""
