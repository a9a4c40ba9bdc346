"""Every feature through each interface that offers it, on small and large input, beside its floor."""
