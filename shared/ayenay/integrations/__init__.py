"""Puts the tool calls of a model to the vote. Each framework has a module, which alone imports it."""
