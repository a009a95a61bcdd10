"""Words, sentences and phrases of a text. Nothing here knows a model."""
