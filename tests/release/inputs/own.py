"""A user's own methods, as written against the release."""

import numpy as np

import textfocus


def noise(classifier, examples, settings):
    for example in examples:
        shape = (len(example.targets), len(example.token_ids))
        values = np.random.default_rng(example.seed).normal(size=shape)
        yield settings.options.get("scale", 1) * values * (example.segments >= 0)


def masking(classifier, examples, settings):
    for example in examples:
        ids = example.token_ids
        masked = np.where(np.eye(len(ids), dtype=bool), classifier.tokenizer.mask_token_id, ids)
        logits = classifier.outputs([ids, *masked])[:, example.targets]
        yield textfocus.Attribution((logits[0] - logits[1:]).T, len(ids) + 1)
