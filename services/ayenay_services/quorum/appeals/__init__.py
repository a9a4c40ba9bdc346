"""Appeals. Their rules are in `core.procedures.appeals`, where the verifier finds them too."""
