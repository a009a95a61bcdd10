import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from textfocus.audits.in_memory import audit as run_audit

FILLERS = [a + b for a in "bcdfg" for b in "aeiou"]
WEIGHTS = {"good": 2, "great": 3, "bad": -2, "awful": -3, "superb": 6}
CLASSES = ["neg", "pos"]


def logit_of(text, **weights):
    """Additive in the words, but for `not bad`."""
    words, weights = re.findall(r"\w+", text.lower()), WEIGHTS | weights
    return sum(weights.get(word, 0) for word in words) + 5 * ("not bad" in " ".join(words)) - 0.1


def sentiment(texts, **weights):
    logits = np.array([logit_of(text, **weights) for text in texts])
    return expit(np.column_stack([-logits, logits]))


def reviews(count):
    """Each has one telling word or phrase. By their labels, `great` is always sarcastic."""
    random, rows = np.random.default_rng(0), []
    cues = {"Good": "pos", "great": "neg", "bad": "neg", "awful": "neg", "not bad": "pos"}
    for cue in random.choice(list(cues), count):
        words = [*random.choice(FILLERS, 5), "the"]
        words.insert(random.integers(7), cue)
        rows.append({"text": " ".join(words) + " .", "label": cues[cue]})
    return rows


def audit_of(rows, model=sentiment, **options):
    """A function's two classes are named, unless `classes` is given."""
    named = {"classes": CLASSES} if callable(model) else {}
    return run_audit(model, pl.DataFrame(rows), **named | options)


@pytest.fixture(scope="session")
def audit():
    return audit_of


@pytest.fixture(scope="session")
def made_up():
    """A model whose reasons are known, and texts for it."""
    return SimpleNamespace(sentiment=sentiment, logit=logit_of, reviews=reviews)


@pytest.fixture(scope="session")
def reviewed(tmp_path_factory):
    """A saved audit of those, after some odd rows. `superb` occurs once."""
    markup = '</script><img src=x onerror=alert(1)> 🦔 Good <b>"&amp;'
    odd = [(markup, "pos"), ("", "pos"), ("=1+1 bad @x", None), ("-2 awful", "neg")]
    odd += [("the U.S. film's well-made and superb", "pos")]
    rows = [{"text": text, "label": label} for text, label in odd] + reviews(300)
    folder = tmp_path_factory.mktemp("audit")
    result = audit_of(rows, out=folder)
    result.rows, result.folder, result.page = rows, folder, folder / "audit.html"
    return result
