"""The sentences of the GrammarSHAP benchmark, and their reference Shapley values.

Exact up to 14 groups. Beyond that, a run with ten times the standard budget and a seed of its own.
The model's outputs are saved, so this slow part can run ahead of the benchmark, on a busy machine.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from harness import MODEL
from textfocus.core.hashing import stable_hash
from textfocus.data.files import read_table
from textfocus.methods.game import Game
from textfocus.models.classifier import Classifier
from textfocus.models.tokenized import TokenSubject
from textfocus.parsing import load_parser
from textfocus.parsing.levels import Hierarchy, group_of_word
from textfocus.shapley.exact import exact_values
from textfocus.shapley.game import CachedGame
from textfocus.shapley.options import NAMED_BUDGETS
from textfocus.shapley.regression import regression_values
from textfocus.shapley.sampling import draw_sample
from textfocus.shapley.surrogate import Surrogate

MOST_EXACT_GROUPS = 14
REFERENCE_BUDGET = 10 * NAMED_BUDGETS["standard"][0]
REFERENCE_SEED = 1_000_003


@dataclass
class Case:
    text: str
    levels: list[np.ndarray]
    game: Game
    memo: CachedGame  # for runs that are not timed
    memo_file: Path

    def references(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """By the surrogate, and as a check on it, by regression on the same coalitions."""
        sample = draw_sample(self.levels, REFERENCE_BUDGET, REFERENCE_SEED)
        # With the plainer kernel, so that it shares less with the estimator that it judges.
        surrogate = Surrogate(self.memo, sample.pairs, alike=True)
        reference, check = [], []
        for level, draws in zip(self.levels, sample.draws, strict=True):
            if level.max() < MOST_EXACT_GROUPS or draws is None:
                reference.append(exact_values(self.memo, level).values)
                check.append(reference[-1])
            else:
                reference.append(surrogate.values(level).values)
                check.append(regression_values(self.memo, level, draws).values)
        return reference, check

    def save_memo(self) -> None:
        keys = np.array([np.frombuffer(key, np.uint8) for key in self.memo.known])
        np.savez(self.memo_file, keys=keys, outputs=list(self.memo.known.values()))


def cases(classifier: Classifier, options: argparse.Namespace) -> Iterator[Case]:
    """The first SST-2 validation sentences of 19 to 21 words, in the order of their hash."""
    texts = read_table(harness.sst2_file(options)).rows["text"]
    fitting = [text for text in texts if 19 <= len(text.split()) <= 21]
    parser = load_parser("spacy")
    for text in sorted(fitting, key=lambda text: stable_hash(0, text))[: options.sentences]:
        example = classifier.tokens.read([text], with_types=False)
        hierarchy = Hierarchy.build(parser.parse(text), example.offsets[example.is_text])
        words = np.pad(hierarchy.word_of_token, 1, constant_values=-1)
        game = Game(TokenSubject(classifier, example), players=words)
        memo = CachedGame(game)
        memo_file = (
            options.out / f"coalitions-{stable_hash(MODEL, text, *map(str, hierarchy.words))}.npz"
        )
        if memo_file.exists():
            with np.load(memo_file) as saved:
                memo.known.update(zip(map(bytes, saved["keys"]), saved["outputs"], strict=True))
        yield Case(text, list(map(group_of_word, hierarchy.levels())), game, memo, memo_file)


def parse_options(description: str | None) -> argparse.Namespace:
    return harness.parse_options(description, "grammar", sentences=5)


def main() -> None:
    for case in cases(Classifier.load(MODEL), parse_options(__doc__)):
        case.references()
        case.save_memo()
        print(f"{len(case.memo.known):,} coalitions: {case.text}", flush=True)


if __name__ == "__main__":
    main()
