"""The version of each stage's computation. A stored result of another version is made anew.

Raise a number when the stage gives other results for the same input and settings. Methods have
their versions in `methods.registry`, and experiments in their classes.
"""

from textfocus import __version__

STAGE_VERSIONS: dict[str, int | str] = {
    "fetch_data": 2,
    "fetch_model": 3,
    "probe_model": 1,
    "fetch_parser": 1,
    "fine_tune_model": 1,
    "predict_block": 2,
    "filter_rows": 1,
    "build_mosaics": 1,
    "export_task": 1,
    "attribute_mosaics": 1,
    "run_control": 1,
    "import_attributions": 1,
    "score_mosaics": 1,
    "remove_words": 1,
    "parse_rows": 2,
    "read_sentiment_trees": 1,
    "explain_texts": 3,
    "migrate_folder": 1,
}
# These take seconds, so each release makes them anew. The number counts changes within a release.
STAGE_VERSIONS |= dict.fromkeys(("rank_methods", "tabulate", "render_report"), f"{__version__}+2")
# Of how one sort of model is run: a user's function, or a checkpoint of that task or family. It
# outdates all that such a model has computed. Raise `fetch_model` with it, which records it.
MODEL_VERSIONS = {"served": 1, "function": 2, "answering": 2, "doge": 2, "funnel": 2}


def stage_version(step: str) -> dict[str, int | str]:
    """A record's `version` for the function `step`, as `package.module.function`."""
    function = step.rpartition(".")[2]
    return {"stage": STAGE_VERSIONS[function]} if function in STAGE_VERSIONS else {}
