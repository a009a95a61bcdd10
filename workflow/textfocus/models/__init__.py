"""Models, and the subjects that bind one to an input. No other package knows an architecture."""
