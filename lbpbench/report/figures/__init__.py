"""Results and descriptors as pictures."""
