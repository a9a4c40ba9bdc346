"""Makes a summa of a panel's answers."""
