"""Results folders with chosen scores. The verdict and the report are made by their real steps."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from made_up import made_up, phrase
from textfocus.core.files import write_json
from textfocus.core.tables import write_table
from textfocus.experiments.phrases.records import EXPLANATIONS
from textfocus.experiments.runtime import TIMED_EXPLAINERS, analysis
from textfocus.explanations.records import dump_explanation
from textfocus.pipeline.config import load_config
from textfocus.pipeline.steps.report import render_report
from textfocus.pipeline.steps.verdict import judge_methods
from textfocus.ranking import schemas
from textfocus.ranking.arms import Arm
from textfocus.ranking.verdict.standings import Standings
from textfocus.report import ranking_charts
from textfocus.report.charts import save_chart
from textfocus.report.commands import Invocation

TEXTS = ["Our waiter forgot two dishes. <img src=x>", "A warm and funny film. Go and see it."]
MOSAICS = 20
STARTED = Invocation(tool="snakemake", flags={"--cores": ["2"]})
TALLY = {"read": 90, "classified": 90, "too_long": 0, "in_pool": 80, "tokens": 9}
NOTES = {
    "classification": {"classes": ["bad", "<b>good"], "labels": {}, "substitutes": {}},
    "answering": {"classes": ["own", "other"], "passages": 2, "dropped_questions": {}},
}


class Ranked(NamedTuple):
    textfocus: float | None
    word_test: float
    seconds: float = 1.0
    mosaics: int = MOSAICS
    size: float = 1.0  # its largest value


def write_report(folder, tasks, failures=None, needs=None, with_phrases=False):
    """`tasks` has each task's kind, and its methods as `Ranked`. Gives the page's path."""
    methods = {name: {} for _, ranked in tasks.values() for name in ranked}
    settings = {name: _settings(*task) for name, task in tasks.items()}
    config = load_config({"tasks": settings, "methods": methods})
    made = {name: _write_task(folder, name, *task) for name, task in tasks.items()}
    _write_tables(folder, [standings for _, standings in made.values()])
    model = {"name": "owner/model", "source": "owner/model", "trust_remote_code": False}
    data = {"source": {}, "sha256": {"rows.csv": "0" * 64}, "rows": 90, "dropped": {}}
    sources = {"model": model | {"commit": "0" * 40}, "data": data}
    run = {
        "tasks": {name: sources | standings.notes for name, (_, standings) in made.items()},
        "config": config.model_dump(mode="json", exclude_none=True),
        "failures": failures or {},
    }
    versions = {"textfocus": "1", "snakemake": "9", "seed": 0, "runtimes": []}
    write_json(folder / "run.json", run | versions)
    files = _write_phrases(folder, next(iter(tasks))) if with_phrases else []
    files += [file for file in folder.rglob("*.*") if file not in files]
    judge_methods(
        [arm for arms, _ in made.values() for arm in arms],
        *(folder / name for name in ("tables/leaderboard.csv", "tables/comparisons.csv")),
        run=folder / "run.json",
        shards=files,
        experiments=[],
        verdict=folder / "verdict.json",
    )
    page = folder / "report.html"
    experiments = ["runtime"] if with_phrases else []
    render_report(folder / "run.json", files, experiments, needs or {}, STARTED, page)
    return page


def _settings(kind, methods):
    settings = {"model": "owner/model", "data": "rows.csv", "mosaics": MOSAICS}
    if kind == "answering":
        return settings | {"questions": {"passages": 2}}
    return settings | {"design": {"size": 2 if _has_mosaics(methods) else 1}}


def _has_mosaics(methods):
    return all(one.textfocus is not None for one in methods.values())


def _write_task(folder, task, kind, methods):
    notes = {"kind": kind, "classes_left_out": [], "tally": TALLY | {"unknown_tokens": 0}}
    notes |= NOTES[kind]
    mosaics = _mosaics(kind)
    schemas.MOSAICS.write(mosaics, folder / f"mosaics/{task}/main/0-50.parquet", **notes)
    rival = "overlap" if kind == "answering" else "lexicon"
    controls = {"random": Ranked(0.5, 0, 0), rival: Ranked(0.65, 0.1, 0), "paint": Ranked(1, 0, 0)}
    random, arms, scores = np.random.default_rng(0), [], {}
    for name, ranked in (methods | controls).items():
        if not _has_mosaics(methods):
            ranked = ranked._replace(textfocus=None)
        file = folder / f"scores/{task}/main/{name}.parquet"
        shared = {"task": task, "model": "owner/model", "design": "main", "file": file}
        arms.append(Arm(variant=name, method=name, mosaics=ranked.mosaics, **shared))
        table = scores[name] = _scores(mosaics.head(ranked.mosaics), ranked, random)
        schemas.SCORES.write(table, file, **notes)
        schemas.ATTRIBUTIONS.write(table, folder / f"attributions/{task}/main/{name}/0-50.parquet")
    return arms, Standings.compare(arms, scores, notes)


def _mosaics(kind):
    text = " ".join(TEXTS)
    starts, ends = zip(*(word.span() for word in re.finditer(r"\S+", text)), strict=True)
    mosaic = {"targets": [0], "text": text, "classes": [0, 1], "starts": starts, "ends": ends}
    mosaic |= {"segments": [int(start > len(TEXTS[0])) for start in starts], "token_ids": starts}
    if kind == "answering":
        mosaic |= {"groups": [text[:start].count(".") for start in starts]}
        mosaic |= {"question": "<i>Who forgot?", "answer": "The waiter"}
    rows = [mosaic | {"mosaic": k, "rows": [2 * k, 2 * k + 1]} for k in range(MOSAICS)]
    return pl.DataFrame(rows)


def _scores(mosaics, ranked, random):
    """Values fall evenly from `size` to its opposite. Scores have exactly the chosen means."""

    def around(mean):
        noise = random.normal(0, 0.03 if mean != 1 else 0, mosaics.height)
        return pl.lit(mean, pl.Float64) + pl.Series(noise - noise.mean())

    tokens = len(mosaics["starts"][0])
    return mosaics.select(
        "mosaic",
        "rows",
        target=0,
        values=np.linspace(ranked.size, -ranked.size, tokens).tolist(),
        textfocus=around(ranked.textfocus),
        sparse_textfocus=around(ranked.textfocus),
        word_test=around(ranked.word_test),
        painted_share=0.1,
        tokens=tokens,
        seconds=pl.lit(ranked.seconds or None, pl.Float64),
        model_calls=1,
        completeness_error=0.0,
        converged=True,
    )


def _write_phrases(folder, task):
    """The experiment `runtime`, in which the last explainer has a tree of its own."""
    text = "Our waiter forgot two dishes and blamed us for it all evening"
    words = [phrase(text, word, 0.1) for word in ("Our", "waiter", "forgot", "two", "dishes")]
    words += [phrase(text, word, -0.2) for word in ("and", "blamed", "us", "for it all evening")]
    parsed = [phrase(text, text[:10], -1.0), phrase(text, text[11:], 3.0)]
    halved = [phrase(text, text[:28], 2.5), phrase(text, text[29:], -0.5)]
    files = [folder / f"explanations/{task}/rows/{name}.parquet" for name in TIMED_EXPLAINERS]
    for file, phrases in zip(files, (parsed, parsed, halved), strict=True):
        levels = [words, phrases, [phrase(text, text, 2.0)]]
        explanation = dump_explanation(made_up(text, levels=levels, title=file.stem))
        row = {"tokens": 9, "words": 9, "seconds": 1, "model_calls": 9, "explanation": explanation}
        EXPLANATIONS.write(pl.DataFrame([row]), file, settings={}, device="cpu", parser="trees")
    made = analysis.tabulate(files, {task: "owner/model"})
    write_table(made["runtime"], folder / "tables/runtime.csv")
    save_chart(made["chart"], folder / "charts/runtime")
    return files


def _write_tables(folder, tasks):
    board = pl.concat([task.board for task in tasks], how="vertical_relaxed")
    by_class = pl.concat([task.by_class() for task in tasks], how="vertical_relaxed")
    write_table(board, folder / "tables/leaderboard.csv")
    write_table(by_class, folder / "tables/class_scores.csv")
    write_table(pl.concat(task.pairs for task in tasks), folder / "tables/comparisons.csv")
    save_chart(ranking_charts.cost(board), folder / "charts/cost")
    save_chart(ranking_charts.distributions(board, board), folder / "charts/distributions")
