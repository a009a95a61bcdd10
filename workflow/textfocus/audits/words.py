"""Sum up attributions by word. A word is the same in any letter case."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from textfocus.core.hashes import stable_hash

# A mean counts so many further texts with no attribution, or words seen once would lead.
SHRINKAGE = 3
# Only a slice of the records is ever spread out into its words.
_RECORDS_AT_ONCE = 2000
_TEXTS_SEARCHED_FOR_TWINS, _LONGEST_TWIN = 10_000, 40

FOLDED = pl.col("words").list.eval(pl.element().str.to_lowercase())
IS_EXPLAINED = pl.col("error").is_null()


def distinct_texts(records: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Records in a random order, with each text's `lot`, and without its repeats.

    Texts that differ only in case or spacing are one text: copies are no further evidence.
    """
    explained = records.filter(IS_EXPLAINED)
    lots = [
        stable_hash(seed, "audit", text)
        for part in explained.iter_slices(_RECORDS_AT_ONCE)
        for text in part.select(FOLDED.list.join(" ")).to_series()
    ]
    drawn = explained.with_columns(lot=pl.Series(lots, dtype=pl.Int64))
    distinct = drawn.unique(["lot", "class", "rather_than"], keep="first", maintain_order=True)
    return distinct.sort("lot", maintain_order=True)


def occurrences(
    records: pl.DataFrame, values: str = "values", phrases: bool = False, centred: bool = False
) -> Iterator[pl.DataFrame]:
    """In slices, each `record`'s place with each `word` that it holds and that word's `value`.

    With `phrases`, a word is two neighbours with a space between them. A `centred` value is
    what a word has beyond its text's mean, which leaves nothing to words that are merely there.
    """
    for part in records.with_row_index("record").iter_slices(_RECORDS_AT_ONCE):
        words = part.select(
            "record", "class", "rather_than", word=FOLDED, field="fields", value=values
        ).explode("word", "field", "value", empty_as_null=False)
        value = pl.col("value").cast(pl.Float64)
        words = words.with_columns(value - value.mean().over("record") if centred else value)
        grouped = (_neighbours(words) if phrases else words).group_by(
            "record", "class", "rather_than", "word", maintain_order=True
        )
        yield grouped.agg(pl.col("value").sum())


def _neighbours(words: pl.DataFrame) -> pl.DataFrame:
    word, value = pl.col("word"), pl.col("value")
    is_word = word.str.contains(r"^[^\s<]*\w[^\s>]*$")  # no punctuation, and no <br>
    is_followed = pl.all_horizontal(pl.col(c) == pl.col(c).shift(-1) for c in ("record", "field"))
    joined = words.with_columns(
        word=word + " " + word.shift(-1),
        value=value + value.shift(-1),
        is_phrase=is_followed & is_word & is_word.shift(-1),
    )
    return joined.filter("is_phrase")


def tally(found: Iterator[pl.DataFrame], by: Sequence[str] = ("class",)) -> pl.DataFrame:
    """For each word, its `texts`, `mistakes`, `total` and shrunken mean `attribution`."""
    keys = [*by, "word"]
    counts = {"texts": pl.len(), "mistakes": pl.col("rather_than").count()}
    parts = [part.group_by(keys).agg(**counts, total=pl.col("value").sum()) for part in found]
    if not parts:
        kinds = {"texts": pl.UInt32, "mistakes": pl.UInt32, "total": pl.Float64}
        parts = [pl.DataFrame(schema=dict.fromkeys(keys, pl.String) | kinds)]
    summed = pl.concat(parts).group_by(keys).sum()
    shrunken = summed.with_columns(attribution=pl.col("total") / (pl.col("texts") + SHRINKAGE))
    return shrunken.sort("attribution", *keys, descending=[True, *[False] * len(keys)])


def holders(
    found: Iterator[pl.DataFrame], wanted: pl.DataFrame, most: int
) -> dict[tuple[str, ...], list[int]]:
    """For each row of `wanted`, whose columns `found` has too, its first records."""
    places: dict[tuple[str, ...], list[int]] = {key: [] for key in wanted.iter_rows()}
    for part in found:
        held = part.join(wanted, on=wanted.columns, how="semi", maintain_order="left")
        grouped = held.group_by(wanted.columns).agg(pl.col("record").head(most))
        for *key, records in grouped.iter_rows():
            own = places[tuple(key)]
            own += records[: most - len(own)]
    return places


def twin_share(distinct: pl.DataFrame) -> float:
    """The share of texts that differ from another in just one word, as templates' texts do."""
    texts = distinct.unique("lot", maintain_order=True).head(_TEXTS_SEARCHED_FOR_TWINS)
    short = texts.filter(pl.col("words").list.len().is_between(2, _LONGEST_TWIN))
    gapped = [
        [hash((*words[:gap], None, *words[gap + 1 :])) for gap in range(len(words))]
        for words in short.select(FOLDED).to_series().to_list()
    ]
    counts = Counter(pattern for patterns in gapped for pattern in patterns)
    twins = sum(any(counts[pattern] > 1 for pattern in patterns) for patterns in gapped)
    return twins / max(1, texts.height)
