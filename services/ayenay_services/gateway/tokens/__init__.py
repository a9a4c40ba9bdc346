"""Bearer tokens: issuing and revoking them, and knowing whose a request is."""
