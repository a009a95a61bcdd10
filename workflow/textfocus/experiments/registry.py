"""The experiments beyond the ranking. Each is a Snakemake target with a table of its name."""

BEYOND_THE_PAPERS = {
    "premise": "How often a text pushes the model the way that its mosaic assumes.",
    "second_opinions": "Whether tests that remove the top tokens rank the methods alike.",
    "shortcuts": "Whether each method finds words that were planted to decide the label.",
    "seeds": "How far a random method's score moves with its seed.",
}
EXPERIMENTS = {
    **BEYOND_THE_PAPERS,
    "baselines": "Which special token is the best baseline for each method that needs one.",
    "randomised_model": "Whether the score falls to chance once the model's weights are random.",
    "wrong_labels": "The score on rows that the model gets wrong, beside those it gets right.",
    "stability": "Whether a sentence's tokens keep their ranking wherever it stands in a mosaic.",
    "order": "Whether the score changes when a mosaic's texts are put in reverse order.",
    "completeness": "How often attributions add up to the change in output, and at what cost.",
    "sensitivity": "How far the scores depend on choices that the TextFocus paper leaves open.",
    "variance": "How the spread of a random method's score falls as texts get longer.",
    "runtime": "Explanations of phrases by three explainers, and what they cost.",
    "phrase_evaluation": (
        "How faithful and how plausible phrase explanations are. It needs "
        "grammar.sentiment_trees in the config."
    ),
    "claims": "The claims of both papers, beside the experiments that have run.",
}
