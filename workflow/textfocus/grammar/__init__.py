"""GrammarSHAP: Shapley values over the phrases of a constituency parse."""
