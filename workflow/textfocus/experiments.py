"""The experiments beyond the ranking.

Each name is that of a Snakemake target, of its main table and of its section's template.
"""

EXPERIMENTS = {
    "runtime": "Phrase explanations by GrammarSHAP and its two baselines, and what they cost.",
    "phrase_evaluation": (
        "How faithful and how plausible phrase explanations are. It needs "
        "grammar.sentiment_trees in the config."
    ),
}
