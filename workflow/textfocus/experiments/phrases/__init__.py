"""The GrammarSHAP paper's experiments."""
