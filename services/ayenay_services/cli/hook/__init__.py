"""Claude Code's hook, and its installer. What a tool call runs through must stay quick to import."""
