"""The audit's tables for readers: of every row, and of every word."""

from collections.abc import Sequence

import polars as pl

from textfocus.audits.words import IS_EXPLAINED, occurrences, tally

# A label is worth checking where the model gives another class at least this probability.
CONFIDENT = 0.95
_TOP_WORDS = 5
_RECORDS_AT_ONCE = 2000

IS_MISTAKE = pl.col("rather_than").is_not_null()
IS_TO_CHECK = IS_MISTAKE & (pl.col("probability") >= CONFIDENT).fill_null(False)
# What a reader is shown: for a mistake, what speaks for the predicted class rather than the true.
SHOWN_VALUES = pl.coalesce("mistake_values", "values")


def prediction_table(records: pl.DataFrame) -> pl.DataFrame:
    """A row for each line. Where several classes were explained, the first gives its figures."""
    mistake = pl.format("{} rather than {}", "class", "rather_than")
    by_line = records.group_by("line").agg(
        mistake=mistake.drop_nulls().str.join("; "), check_label=IS_TO_CHECK.any()
    )
    first = records.filter(pl.col("line").is_first_distinct())
    top_words = pl.concat(map(_top_words, first.iter_slices(_RECORDS_AT_ONCE)))
    table = first.join(by_line, on="line", how="left", maintain_order="left")
    return table.join(top_words, on="line", how="left", maintain_order="left").select(
        "line",
        *(name for name in ("text", "pair") if name in records),
        *("label", "predicted", "probability", "top_words"),
        pl.col("mistake").replace("", None),
        *("check_label", "output", "windows", "error"),
    )


def _top_words(records: pl.DataFrame) -> pl.DataFrame:
    words = records.filter(IS_EXPLAINED).select("line", "words", value=SHOWN_VALUES)
    positive = words.explode("words", "value", empty_as_null=False).filter(pl.col("value") > 0)
    ordered = pl.col("words").sort_by("value", descending=True, maintain_order=True)
    top = ordered.unique(maintain_order=True).head(_TOP_WORDS)
    return positive.group_by("line").agg(top_words=top.str.join(" "))


def word_table(records: pl.DataFrame, effects: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Each word of each class's texts, and the phrases that were tried.

    Within a class, the confirmed come first by their effect, and then the rest by attribution.
    """
    listed, keys = records.filter(pl.col("class").is_in(names)), ["class", "word", "is_phrase"]
    tried = effects.filter("is_phrase")
    phrases = (
        part.join(tried, on=keys[:2], how="semi")
        for part in (occurrences(listed, phrases=True) if tried.height else ())
    )
    tallies = [
        tally(occurrences(listed)).with_columns(is_phrase=False),
        tally(phrases).with_columns(is_phrase=True),
    ]
    table = pl.concat(tallies).join(effects, on=keys, how="left")
    table = table.with_columns(pl.col("confirmed").fill_null(False))
    strength = pl.when("confirmed").then("effect").otherwise("attribution")
    return table.sort(
        pl.col("class").cast(pl.Enum(names)), ~pl.col("confirmed"), -strength, "word"
    ).select(
        *("word", "class", "texts", "attribution", "effect", "effect_low", "effect_high"),
        *("confirmed", "mistakes", "measured_texts", "q_value", "is_phrase", "interaction"),
    )
