"""Choose the words and phrases to test on one half of the texts, and find them in the other."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from textfocus.audits.words import SHRINKAGE, holders, occurrences, tally
from textfocus.stats.sign_flips import FEWEST_DIFFERENCES

_MOST_TEXTS = 60
# Rather than measure on fewer texts than this, the budget drops the weakest candidates.
_FEWEST_AFFORDED = 20
_WORDS_FOR_EACH_PHRASE = 4
_FEWEST_TO_CHOOSE_ON = 2


class Candidate(NamedTuple):
    name: str  # of the class
    word: str
    is_phrase: bool
    records: list[int]  # the places of the texts to measure it on


def split_in_halves(distinct: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The texts to choose on, and those to measure on."""
    once = distinct.unique(["lot", "class"], keep="first", maintain_order=True)
    is_first = pl.col("lot") % 2 == 0
    return once.filter(is_first), once.remove(is_first)


def choose_candidates(
    choosing: pl.DataFrame, measuring: pl.DataFrame, names: Sequence[str], words: int, budget: int
) -> list[Candidate]:
    """Of `measuring`, only which words its texts hold takes part, and never their attributions."""
    single = tally(occurrences(choosing, centred=True))
    leads = {
        False: single.with_columns(lead="attribution"),
        True: _phrase_leads(tally(occurrences(choosing, phrases=True, centred=True)), single),
    }
    ranked = []
    for is_phrase, table in leads.items():
        step = _WORDS_FOR_EACH_PHRASE if is_phrase else 1
        held = tally(occurrences(measuring, phrases=is_phrase))
        testable = held.filter(pl.col("texts") >= FEWEST_DIFFERENCES, pl.col("class").is_in(names))
        chosen = (
            table.filter(pl.col("lead") > 0, pl.col("texts") >= _FEWEST_TO_CHOOSE_ON)
            .join(testable, on=["class", "word"], how="semi")
            .sort("lead", "class", "word", descending=[True, False, False])
            .with_columns(rank=(1 + pl.int_range(pl.len()).over("class")) * step)
            .filter(pl.col("rank") <= words)
        )
        found = occurrences(measuring, phrases=is_phrase)
        records = holders(found, chosen.select("class", "word"), _MOST_TEXTS)
        ranked += [
            (rank, Candidate(name, word, is_phrase, records[name, word]))
            for name, word, rank in chosen.select("class", "word", "rank").iter_rows()
        ]
    ranked.sort(key=lambda pair: pair[0])
    return _within_budget(
        [one for _, one in ranked], measuring["words"].list.len().to_list(), budget
    )


def _phrase_leads(phrases: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """A phrase leads by its attribution, or by what it adds to its words' elsewhere if less."""
    parts = pl.col("word").str.split(" ").list
    table = phrases.with_columns(first=parts.first(), second=parts.last())
    for part in ("first", "second"):
        own = words.select("class", pl.col("word").alias(part), "texts", "total")
        table = table.join(own, on=["class", part], suffix=f"_{part}")
    # The phrase's total is within its words' totals, and cannot be split between them.
    elsewhere = pl.col("total_first") + pl.col("total_second") - pl.col("total")
    texts = pl.max_horizontal("texts_first", "texts_second") - pl.col("texts")
    added = pl.col("attribution") - elsewhere / (texts + SHRINKAGE)
    return table.with_columns(lead=pl.min_horizontal("attribution", added))


def _within_budget(candidates: list[Candidate], lengths: list[int], budget: int) -> list[Candidate]:
    """`lengths` has each text's count of words. The first candidate is kept at any cost."""

    def cost(kept: list[Candidate], texts: int) -> int:
        # A text is read whole and without random words about once, whatever the candidates.
        used = [(place, one.is_phrase) for one in kept for place in one.records[:texts]]
        shared = sum(lengths[place] for place in {place for place, _ in used})
        return 3 * shared + sum(lengths[place] * (4 if phrase else 1) for place, phrase in used)

    texts = _MOST_TEXTS
    while texts > _FEWEST_AFFORDED and cost(candidates, texts) > budget:
        texts -= 1
    while candidates[1:] and cost(candidates, texts) > budget:
        candidates = candidates[:-1]
    return [one._replace(records=one.records[:texts]) for one in candidates]
