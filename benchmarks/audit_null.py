"""How often the audit confirms anything for a model that relies on no word.

The model's output is noise that follows from the whole text, so deleting any word draws it anew.
Its attributions are real, by occlusion, and so some words look important by chance. The files and
the noise vary: mild or saturated probabilities, a score, repeated rows, templates and few texts.
"""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

import harness
from textfocus.audits.classes import classes_of
from textfocus.audits.effects import measure_effects
from textfocus.audits.options import AuditSettings
from textfocus.audits.rows import explain_rows
from textfocus.audits.words import distinct_texts
from textfocus.core.hashes import stable_hash
from textfocus.explanations.request import make_request
from textfocus.models.wrappers import as_model
from textfocus.stats.intervals import share_interval
from textfocus.text.words import whole_words

VOCABULARY = np.array([f"w{number}" for number in range(60)])
FREQUENCIES = 1 / np.arange(3, len(VOCABULARY) + 3)


def free_texts(random: np.random.Generator, count: int) -> list[str]:
    shares = FREQUENCIES / FREQUENCIES.sum()
    return [
        " ".join(random.choice(VOCABULARY, random.integers(4, 10), p=shares)) for _ in range(count)
    ]


def templates(random: np.random.Generator, count: int) -> list[str]:
    fillers = random.integers(15, size=(count, 2))
    return [f"this is a{first} and b{second}" for first, second in fillers]


def noise(texts: list[str], salt: int) -> np.ndarray:
    """A standard normal number for each text."""
    digests = (hashlib.blake2b(f"{salt} {text}".encode(), digest_size=6).digest() for text in texts)
    return ndtri([(int.from_bytes(digest) + 0.5) / 2**48 for digest in digests])


def two_classes(spread: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: expit(spread * np.column_stack([-values, values]))


CASES: dict[str, tuple[Callable[..., list[str]], Callable[[np.ndarray], np.ndarray]]] = {
    "mild": (lambda random: free_texts(random, 300), two_classes(1)),
    "saturated": (lambda random: free_texts(random, 300), two_classes(8)),
    "score": (lambda random: free_texts(random, 300), np.exp),
    "repeats": (lambda random: free_texts(random, 100) * 3, two_classes(2)),
    "templates": (lambda random: templates(random, 300), two_classes(2)),
    "few texts": (lambda random: free_texts(random, 60), two_classes(2)),
}


def tested_words(case: str, seed: int) -> pl.DataFrame:
    make_texts, link = CASES[case]
    texts = make_texts(np.random.default_rng(seed))
    model = as_model(lambda given: link(noise(given, seed)))
    sample = model.predict([model.read((text,), whole_words) for text in texts])
    classes = classes_of(model, sample, pl.Series(dtype=pl.String), {}, {})
    rows = pl.DataFrame({"text": texts, "label": None, "error": None}).with_row_index("line", 1)
    records = explain_rows(model, rows, classes, make_request("occlusion", windows=True))
    settings, distinct = AuditSettings(), distinct_texts(records, seed)
    return measure_effects(model, distinct, classes, settings.words, settings.budget)[0]


def rates(audits: int) -> Iterator[dict[str, Any]]:
    for number, case in enumerate(CASES):
        tables = [tested_words(case, stable_hash(number, seed)) for seed in range(audits)]
        false = sum(table["confirmed"].any() for table in tables)
        yield {
            "case": case,
            "audits": audits,
            "words_tested": np.mean([table.height for table in tables]),
            "confirming": false,
            **share_interval(false, audits).columns("share"),
        }


if __name__ == "__main__":
    options = harness.parse_options(__doc__, "audit_null", audits=100)
    table = harness.collect(rates(options.audits), options.out / "null.csv")
    print(f"{table['confirming'].sum()} of {table['audits'].sum()} audits confirmed anything.")
