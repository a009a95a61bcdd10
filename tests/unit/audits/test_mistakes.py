"""What corrects each mistake, and the words behind many."""

from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import expit


def test_the_word_behind_the_mistakes_corrects_them_and_no_other_is_listed(reviewed):
    count = sum("great" in row["text"] for row in reviewed.rows)
    [only] = reviewed.mistakes.to_dicts()
    assert [only[key] for key in ("predicted", "rather_than", "word")] == ["pos", "neg", "great"]
    assert (only["mistakes"], only["texts"]) == (count, count)
    assert (only["measured_texts"], only["corrected"], only["corrected_by_random"]) == (30, 30, 0)
    assert all("great" in reviewed.rows[line - 1]["text"] for line in only["example_lines"])


def test_a_word_that_corrects_no_more_than_any_other_is_not_listed(audit):
    def model(texts):  # any deletion changes its mind
        return [[0.1, 0.9] if len(text.split()) == 4 else [0.9, 0.1] for text in texts]

    result = audit([{"text": f"the a{n} b{n} c{n}", "label": "neg"} for n in range(30)], model)
    assert result.predictions["correcting_words"].count() == 30
    assert result.mistakes.is_empty()


def test_a_correction_holds_on_the_model_and_is_as_short_as_any(audit):
    random = np.random.default_rng(0)
    weights = {f"w{number}": weight for number, weight in enumerate(random.normal(size=40))}

    def logit(words):
        return sum(weights[word] for word in words) + 0.5

    def model(texts):
        logits = np.array([logit(text.split()) for text in texts])
        return expit(np.column_stack([-logits, logits]))

    texts = [" ".join(random.choice(list(weights), 7, replace=False)) for _ in range(60)]
    table = audit({"text": texts * 2, "label": "neg"}, model, words=1).predictions
    sizes = set()
    for row in table.drop_nulls("mistake").iter_rows(named=True):
        words = row["text"].split()
        kept = (rest for size in range(6, 0, -1) for rest in combinations(words, size))
        fewest = next((7 - len(rest) for rest in kept if logit(rest) < 0), 0)
        deleted = (row["correcting_words"] or "").split()
        assert len(deleted) == fewest
        if deleted:
            assert row["corrected_text"] == " ".join(w for w in words if w not in deleted)
            assert logit(row["corrected_text"].split()) < 0
        sizes.add(fewest)
    assert {0, 1, 2, 3, 4} <= sizes


def test_confident_mistakes_are_called_so(audit):
    result = audit({"text": ["superb", "good", "awful"], "label": "neg"})
    flags = result.predictions.select(pl.col("confident_mistake", "check_label"))
    assert flags.rows() == [(True, True), (False, False), (False, False)]
    assert "In 1 confident mistake, it is at least 95% sure." in str(result)
