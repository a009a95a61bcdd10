"""Which explanation method to trust for a text classifier."""
