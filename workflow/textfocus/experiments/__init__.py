"""The experiments beyond the ranking."""
