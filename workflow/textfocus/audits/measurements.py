"""Run every test of an audit on its explained rows."""

import math

import polars as pl

from textfocus.audits import schemas
from textfocus.audits.calls import calls_to_explain
from textfocus.audits.candidates import insertion_candidates, unless_among
from textfocus.audits.comparison import compare_rows, compare_words
from textfocus.audits.design import audit_request, default_method
from textfocus.audits.effects import least_effect, measure_effects
from textfocus.audits.insertion import Hosts, afford_trials
from textfocus.audits.mistakes import correct_mistakes, words_behind_mistakes
from textfocus.audits.options import AuditSettings
from textfocus.audits.outcomes import AuditedModel, Budget
from textfocus.audits.rows import explain_rows
from textfocus.audits.schemas import Measurements
from textfocus.audits.swaps import list_swaps, measure_swaps
from textfocus.audits.tables import top_words
from textfocus.audits.words import IS_PREDICTED, distinct_texts, texts_of, twin_share
from textfocus.core.errors import TextFocusError
from textfocus.text.words import whole_words

# Each is a share of what is left of the budget by then.
_WORDS_SHARE, _SHARED_WORDS_SHARE, _COMPARISON_SHARE = 0.7, 0.4, 0.5
_CHANGED_ROWS_SHARE, _NEW_WORDS_SHARE = 1 / 3, 1 / 4
_NEW = 4  # as the setting `words`, for the second model


def measure(
    audited: AuditedModel,
    second: AuditedModel | None,
    rows: pl.DataFrame,
    records: pl.DataFrame,
    settings: AuditSettings,
    calls: int | None,
    seed: int,
) -> Measurements:
    """Test the words, the mistakes, the swaps and any `second` model.

    `records` are the explanations of `rows`. `calls` limits all but the swaps and the second
    model's predictions, which the audit's design has counted already.
    """
    if records.filter(IS_PREDICTED).is_empty():
        line, error = records.filter(pl.col("text") != "").select("line", "error").row(0)
        raise TextFocusError(f"no row could be explained. Row {line}: {error}")
    distinct = distinct_texts(records, seed)
    whole = Budget(settings.budget, math.inf if calls is None else calls)
    budget = whole.part(1 - _COMPARISON_SHARE) if second else whole
    hosts = Hosts(audited.model, distinct, audited.classes.names)
    effects, trials = measure_effects(
        audited, distinct, hosts, settings.test_words, settings.words, budget.part(_WORDS_SHARE)
    )
    mistakes = words_behind_mistakes(audited, distinct, budget.part(_SHARED_WORDS_SHARE))
    corrections = correct_mistakes(audited, distinct, budget)
    usable = rows.filter(pl.col("error").is_null())
    swaps = measure_swaps(audited, records, list(list_swaps(usable, settings.swap)))
    changes, changed_words = (
        pl.DataFrame(schema=dict(schema.columns))
        for schema in (schemas.CHANGES, schemas.CHANGED_WORDS)
    )
    if second:
        changes = compare_rows(second, usable, records)
        explained = _explain_changes(second, usable.join(changes, "line", "semi"), whole, seed)
        changes = changes.update(top_words(explained), on="line")
        # The second model's own leads show what it has learnt anew.
        leads = insertion_candidates(distinct_texts(explained, seed), second.classes.names, _NEW)
        trials |= afford_trials(hosts, unless_among(leads, trials), whole.part(_NEW_WORDS_SHARE))
        # A budget of its own, since the second model has yet to be sent any of the trials.
        trials = afford_trials(hosts, trials, Budget(whole.words, whole.calls))
        changed_words = compare_words(audited, second, trials, least_effect(distinct))
    notes = {
        "has_probabilities": bool(distinct["probability"].count()),
        "least_effect": least_effect(distinct),
        "distinct_texts": distinct["lot"].n_unique(),
        "twin_share": twin_share(distinct),
    }
    return Measurements(effects, mistakes, corrections, swaps, changes, changed_words, notes)


def _explain_changes(
    second: AuditedModel, rows: pl.DataFrame, budget: Budget, seed: int
) -> pl.DataFrame:
    """Explain the second model's predictions of these rows, as far as a part of `budget` goes."""
    request = audit_request(seed, default_method(second.model))
    part, lines = budget.part(_CHANGED_ROWS_SHARE), []
    for row in rows.sort("line").iter_rows(named=True):
        words = sum(len(whole_words(text)) for text in texts_of(row))
        calls = calls_to_explain(request, words) or 0
        if part.spend(calls * words, calls):
            lines.append(row["line"])
    chosen = rows.filter(pl.col("line").is_in(lines)).with_columns(label=pl.lit(None, pl.String))
    return explain_rows(second, chosen, request)
