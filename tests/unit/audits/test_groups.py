"""Groups of rows, and a second model."""

from functools import partial

import polars as pl
import pytest
from scipy.stats import binomtest

import audit_null
from textfocus.models.wrappers import as_model


def test_each_group_has_its_figures_and_only_the_unequal_differ(audit, made_up):
    rows = pl.DataFrame(made_up.reviews(150)).with_columns(
        Source=pl.when(pl.col("text").str.contains("great")).then(pl.lit("forum")),
        third=pl.int_range(pl.len()) % 3,
    )
    result = audit(rows, by=["source", "third"], words=1)
    assert result.groups.select("column", "group", "differs").rows() == [
        *[("Source", "(empty)", True), ("Source", "forum", True)],
        *[("third", group, False) for group in "012"],
    ]
    for group in result.groups.filter(column="third").iter_rows(named=True):
        own = result.predictions.filter(third=int(group["group"]))
        right = binomtest(own["mistake"].null_count(), own.height)
        figures = [group[f"accuracy{end}"] for end in ("", "_low", "_high")]
        assert figures == pytest.approx([right.statistic, *right.proportion_ci(method="wilson")])
        assert (group["rows"], group["share_pos"]) == (50, (own["predicted"] == "pos").mean())
    assert "The accuracy differs by “Source”. It is 0.0% for “forum”" in str(result)
    assert "No group of “third” differs" in str(result)


def test_copies_of_a_row_make_no_groups_differ(audit):
    rows = [{"text": "good", "source": "a"}, {"text": "bad", "source": "b"}] * 40
    groups = audit(rows, by="source").groups
    assert groups.select("rows", "share_pos", "differs").rows() == [(40, 1, False), (40, 0, False)]


def test_equal_groups_and_equal_models_rarely_differ():
    assert sum(audit_null.groups_differ(seed) for seed in range(40)) <= 3
    assert sum(audit_null.models_differ(seed) for seed in range(40)) <= 3


def test_a_second_model_shows_what_it_mends_breaks_and_relies_on(audit, made_up):
    rows = [*made_up.reviews(100), {"text": "good tuesday", "label": "pos"}]
    scores = partial(made_up.sentiment, great=-2, tuesday=-9)
    second = as_model(lambda texts: scores(texts)[:, ::-1], classes=["pos", "neg"])
    result = audit(rows, as_model(made_up.sentiment, classes=["neg", "pos"]), compare=second)
    mended = [line for line, row in enumerate(rows, 1) if "great" in row["text"]]
    assert result.changes.drop("text").rows() == [
        *[(line, "pos", "neg", "neg", "mended", "great") for line in mended],
        (101, "pos", "neg", "pos", "broken", "tuesday"),
    ]
    changed = result.changed_words.filter("changed")
    assert set(changed.select("word", "class", pl.col("difference") > 0).rows()) == {
        ("great", "pos", False),
        ("great", "neg", True),
        ("tuesday", "neg", True),
    }
    assert result.findings[1].startswith("The second model is more accurate.")
    assert f"mends {len(mended)} and breaks 1 (p < 0.001)" in result.findings[1]


def test_a_model_does_not_differ_from_itself(audit, made_up):
    result = audit(made_up.reviews(60), compare=made_up.sentiment)
    assert result.changes.is_empty()
    assert result.changed_words["difference"].abs().max() == 0
    assert "changes the prediction of 0 rows" in result.to_html()
