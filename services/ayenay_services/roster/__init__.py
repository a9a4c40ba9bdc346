"""Members, their keys and roles, councils, and the versions of the policy."""
