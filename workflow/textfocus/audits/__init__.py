"""The audit of a whole file: every row explained, and the words behind classes and mistakes."""
