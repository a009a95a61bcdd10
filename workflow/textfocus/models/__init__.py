"""The classifier. No other package knows its architecture."""
