"""Each figure is a ratio within one run. docs/figures.md has the method and the latest results."""
