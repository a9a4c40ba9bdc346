"""The one client for language models, at any OpenAI-compatible endpoint."""
