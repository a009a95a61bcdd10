"""The sentences of the GrammarSHAP benchmarks, and their reference Shapley values.

Exact values for 20 words would take a million model calls. So the reference is the surrogate's
estimate from every pair that KernelExplainer evaluated and from further pairs, with a seed of their
own. GrammarSHAP's and shapiq's coalitions are not added, so that it leans towards neither.
"""

import argparse
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

import harness
from textfocus.core.hashes import stable_hash
from textfocus.methods.attribution import Estimate
from textfocus.methods.game import Game
from textfocus.methods.shapley.design import rounds
from textfocus.methods.shapley.estimator import from_pairs
from textfocus.methods.shapley.exact import odd_parts
from textfocus.models.classifier import Classifier
from textfocus.parsing import load_parser
from textfocus.text.levels import Hierarchy, group_of_word

WORDS = range(19, 22)
# The estimator was tuned on sentences among the first so many, and on no others of this length.
TUNING_SENTENCES = 10
FURTHER_COALITIONS, REFERENCE_SEED = 3000, 1_000_003


@dataclass
class Case:
    text: str
    levels: list[np.ndarray]
    game: Game  # the model itself, for both classes
    memo: Game  # the same with remembered outputs, for runs that are not timed
    memo_file: Path
    of_peers: set[bytes] = field(default_factory=set)

    @cached_property
    def target(self) -> int:
        return int(self.game.ends()[0].argmax())

    def for_peer(self, present: np.ndarray, is_timed: bool = False) -> np.ndarray:
        """The game, noting the coalitions. A timed call runs the model on each of them."""
        self.of_peers.update(map(bytes, present))
        if not is_timed:
            return self.memo(present)
        self.game.subject.known = {}
        outputs = self.game(present)
        self.memo.subject.known |= self.game.subject.known
        self.game.subject.known = None
        return outputs

    @cached_property
    def reference(self) -> list[Estimate]:
        """Ask for it once the peers have run."""
        asked = np.array([np.frombuffer(key, bool) for key in sorted(self.of_peers, reverse=True)])
        pairs = asked[asked[:, 0] & [bytes(~row) in self.of_peers for row in asked]]
        budget = 2 * len(pairs) + FURTHER_COALITIONS
        [pairs] = deque(rounds(self.levels, pairs, budget, REFERENCE_SEED), maxlen=1)
        self.reference_coalitions = 2 * len(pairs)
        return from_pairs(pairs, odd_parts(self.memo, pairs), self.levels)

    def pooled(self, estimates: list[Estimate]) -> Estimate:
        """For the predicted class. A level of one group is alike for all, and is left out."""
        parted = [one for one in estimates if len(one.values) > 1]
        return Estimate(*(np.vstack(part)[:, self.target] for part in zip(*parted, strict=True)))

    def judge(self, estimates: list[Estimate]) -> dict[str, float]:
        """`estimates` may be of the first levels only. Errors are relative L2 distances."""
        (values, stderr), truth = self.pooled(estimates), self.reference[: len(estimates)]
        gaps = np.abs(values - self.pooled(truth).values)
        stderr_of_gap = np.hypot(stderr, self.pooled(truth).stderr)
        return {
            "error": harness.distance(values, self.pooled(truth).values),
            "worst_level": max(
                harness.distance(found.values[:, self.target], expected.values[:, self.target])
                for found, expected in zip(estimates, truth, strict=True)
            ),
            "sampled": (stderr > 0).sum(),
            "covered": (gaps <= 1.96 * stderr)[stderr > 0].sum(),
            "covered_allowing_for_reference": (gaps <= 1.96 * stderr_of_gap)[stderr > 0].sum(),
        }

    def save_memo(self) -> None:
        known = self.memo.subject.known
        keys = np.array([np.frombuffer(key, np.uint8) for key in known])
        np.savez(self.memo_file, keys=keys, outputs=list(known.values()))


def cases(classifier: Classifier, options: argparse.Namespace) -> Iterator[Case]:
    """SST-2 validation sentences of about 20 words, in the order of their hash."""
    return islice(_fitting(classifier, options), options.first, options.first + options.sentences)


def _fitting(classifier: Classifier, options: argparse.Namespace) -> Iterator[Case]:
    texts = pl.read_parquet(harness.sst2_file(options))["sentence"].str.strip_chars()
    parser = load_parser("spacy")
    for text in sorted(texts, key=lambda text: stable_hash(0, text)):
        if len(text.split()) not in WORDS:
            continue
        example = classifier.tokens.read([text], with_types=False)
        hierarchy = Hierarchy.build(parser.parse(text), example.offsets[example.is_text])
        if len(hierarchy.words) not in WORDS:
            continue
        words = np.pad(hierarchy.word_of_token, 1, constant_values=-1)
        game, memo = (Game(classifier.bind(example), players=words) for _ in range(2))
        memo.subject.known = {}
        key = stable_hash(harness.MODEL, text, *map(str, hierarchy.words))
        if (memo_file := options.out / f"outputs-{key}.npz").exists():
            with np.load(memo_file) as saved:
                memo.subject.known = dict(
                    zip(map(bytes, saved["keys"]), saved["outputs"], strict=True)
                )
        yield Case(text, list(map(group_of_word, hierarchy.levels())), game, memo, memo_file)
