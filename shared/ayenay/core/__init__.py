"""Pure logic that the services, the client and the verifier share. Nothing here does I/O."""
