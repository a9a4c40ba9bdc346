"""The console: pages for people, made on the server from what the client returns."""
