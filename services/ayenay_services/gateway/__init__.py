"""The HTTP API and the console: thin layers over the client, which act as members by way of the bus."""
