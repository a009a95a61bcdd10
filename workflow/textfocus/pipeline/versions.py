"""The version of each stage's computation. A stored result of another version is made anew.

Raise a number when the stage gives other results for the same input and settings. Methods have
their versions in `methods.registry`, and experiments in their classes.
"""

from textfocus import __version__

STAGE_VERSIONS: dict[str, int | str] = {
    "fetch_data": 1,
    "fetch_model": 1,
    "fetch_parser": 1,
    "fine_tune_model": 1,
    "predict_block": 1,
    "filter_rows": 1,
    "build_mosaics": 1,
    "export_task": 1,
    "attribute_mosaics": 1,
    "run_control": 1,
    "import_attributions": 1,
    "score_mosaics": 1,
    "remove_words": 1,
    "parse_rows": 1,
    "read_sentiment_trees": 1,
    "explain_texts": 3,
    "migrate_folder": 1,
    # These take seconds, so each release makes them anew.
    "rank_methods": __version__,
    "tabulate": __version__,
    "record_run": __version__,
    "judge_methods": __version__,
    "render_report": __version__,
}
