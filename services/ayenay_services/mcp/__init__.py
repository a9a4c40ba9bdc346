"""The Model Context Protocol: a member's own tools, and a proxy that puts another server's tools to the vote."""
