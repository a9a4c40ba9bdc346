"""Policy picks the council, class and procedure for an action. docs/policy.md is its manual."""
