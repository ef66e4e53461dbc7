"""Which images train, which test, and which validate."""
