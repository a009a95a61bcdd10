"""Shapley values for many groupings of one game's players. Nothing here knows about text."""
