import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from textfocus.audits.classes import Classes
from textfocus.core.files import read_json, write_json
from textfocus.models.wrappers import as_model
from textfocus.pipeline.steps import audit as light
from textfocus.pipeline.steps import audit_inference as heavy
from textfocus.ranking.tasks import DataSource

FILLERS = [a + b for a in "bcdfg" for b in "aeiou"]
WEIGHTS = {"good": 2, "great": 3, "bad": -2, "awful": -3}


def run_audit(folder, model, rows, method="occlusion", labels=None, budget=300_000, **source):
    """The workflow's steps, one after the other, in this process."""
    pl.DataFrame(rows).write_parquet(folder / "data.parquet")
    own, model = folder / "audit", as_model(model)
    file = {name: own / f"{name}.parquet" for name in ("rows", "shard", "effects", "mistakes")}
    write_json(own / "model.json", {"name": "<b>model", "source": "model", "sha256": "0" * 64})
    source = DataSource(file=str(folder / "data.parquet"), **source)
    light.fetch_rows(source, None, file["rows"], own / "data.json")
    given = method if method is None or isinstance(method, dict) else {"method": method}
    heavy.plan_audit(
        model,
        own / "model.json",
        file["rows"],
        "task",
        labels or {},
        None,
        0,
        own / "plan.json",
        given,
    )
    plan = read_json(own / "plan.json")
    classes, shards = Classes(**plan["classes"]), [file["shard"]]
    heavy.explain_rows(model, file["rows"], classes, plan["method"], 0, 0, 10**6, file["shard"])
    heavy.measure_words(model, shards, classes, 20, budget, 0, file["effects"], file["mistakes"])
    tables = {name: folder / f"{name}.csv" for name in ("predictions", "words", "mistakes")}
    light.write_audit(
        *(shards, own / "data.json", own / "plan.json", file["effects"], file["mistakes"]),
        explanations=folder / "explanations.parquet",
        summary=own / "summary.json",
        page=folder / "audit.html",
        **tables,
    )
    summary = read_json(own / "summary.json")
    return SimpleNamespace(
        **{name: pl.read_csv(path, infer_schema_length=None) for name, path in tables.items()},
        explanations=pl.read_parquet(folder / "explanations.parquet"),
        told=" ".join(summary["findings"] + summary["cautions"]),
        page=folder / "audit.html",
        plan=plan,
    )


@pytest.fixture
def audit(tmp_path):
    return lambda *arguments, **options: run_audit(tmp_path, *arguments, **options)


def logit_of(text):
    """Additive in the words, but for `not bad`."""
    words = re.findall(r"\w+", text.lower())
    return sum(WEIGHTS.get(word, 0) for word in words) + 5 * ("not bad" in " ".join(words)) - 0.1


def sentiment(texts):
    logits = np.array(list(map(logit_of, texts)))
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


@pytest.fixture(scope="session")
def made_up():
    """A model whose reasons are known, and texts for it."""
    model = lambda function=sentiment: as_model(function, classes=["neg", "pos"])  # noqa: E731
    return SimpleNamespace(model=model, sentiment=sentiment, logit=logit_of, reviews=reviews)


@pytest.fixture(scope="session")
def reviewed(tmp_path_factory):
    markup = '</script><img src=x onerror=alert(1)> 🦔 Good <b>"&amp;'
    odd = [(markup, "pos"), ("", "pos"), ("=1+1 bad @x", None), ("-2 awful", "neg")]
    rows = [{"text": text, "label": label} for text, label in odd] + reviews(300)
    model = as_model(sentiment, classes=["neg", "pos"])
    result = run_audit(tmp_path_factory.mktemp("audit"), model, rows)
    result.rows = rows
    return result
