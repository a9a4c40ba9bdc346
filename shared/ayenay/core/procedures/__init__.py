"""All that decides a verdict. The quorum service and the verifier run this same code."""
