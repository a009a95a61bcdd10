"""What is frozen, computed through the public interface alone.

freeze.py runs these on the release, and the tests run them on the working tree.
"""

import contextlib
import inspect
import io
import json
import re
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import polars as pl

import textfocus
from release.inputs import own
from textfocus.cli import main

INPUTS = Path(__file__).parent / "inputs"
TREES = str(INPUTS / "trees.txt")
TEXTS = ["A unwatchable film with a stale room.", "The book was very lovely!"]

# For each method, its variants' settings.
_PROBABILITY = {"output": "probability"}
_LIME = {"samples": 100, "lasso": 0.001}
_GRAMMAR = {"parser": TREES, "budget": 400}
METHODS = {
    "gradient": {"default": {}, "probability": _PROBABILITY},
    "gradient_l2": {"default": {}},
    "gradient_x_activation": {"default": {}, "randomised": {"randomise_model": True}},
    "integrated_gradients": {
        "default": {},
        "mask_probability": {"baseline": "mask", **_PROBABILITY},
        "captum": {"implementation": "captum", "max_nodes": 32},
    },
    "deeplift": {"default": {}, "pad": {"baseline": "pad"}},
    "deeplift_full": {"default": {}, "mask_probability": {"baseline": "mask", **_PROBABILITY}},
    "gradient_shap": {"default": {}, "repeat": {"repeat": 1, "noise": 0.5, "max_samples": 8}},
    "lime": {
        "default": {},
        "weak_lasso": _LIME,
        "repeat": {**_LIME, "repeat": 2, "weighting": "uniform", "deletion_probability": 0.3},
        "seed_probability": {**_LIME, "seed": 5, **_PROBABILITY},
    },
    "occlusion": {"default": {}, "unk_probability": {"baseline": "unk", **_PROBABILITY}},
    "kernel_shap": {"default": {}, "repeat": {"samples": 100, "repeat": 1}},
    "partition_shap": {"default": {}, "few_calls": {"calls": 30, "baseline": "unk"}},
    "grammar_shap": {
        "default": {"parser": TREES},
        "words": {**_GRAMMAR, "level": 0, "repeat": 1},
        "regression": {**_GRAMMAR, "estimator": "regression", **_PROBABILITY},
    },
    "noise": {"default": {}, "repeat": {"repeat": 1, "options": {"scale": 2}, "name": "other"}},
    "masking": {"default": {}},
}
RUN_ARGUMENTS = [
    *("run", "--model", "model", "--data", "reviews.tsv", "--out", "out", "--device", "cpu"),
    *("--methods", "deeplift_full,lime,own.py:noise", "--mosaics", "4", "--cores", "2"),
    *("--min-accuracy", "0.7"),
]
# The members that the release's docs/python.md names.
# Those that docs/python.md names.
MEMBERS = {
    "Classifier": "load classes head model tokenizer device outputs embed forward",
    "Example": "token_ids text offsets segments targets seed token_types pair_start groups",
    "Attribution": "values model_calls completeness_error converged",
    "GrammarSHAP": "explain",
    "Explanation": "text pair cut_characters method model_calls notes classes predicted target "
    "output baseline_output probability answer windows levels for_class to_frame to_dict to_html "
    "to_shap",
    "Phrase": "text label field start end spans value stderr parts_sum interacts",
    "Recommendation": "method leaderboard sentences",
}


@cache
def classifier():
    return textfocus.Classifier.load(INPUTS / "model", device="cpu")


def mosaics(count=2, **options):
    data = INPUTS / "reviews.tsv"
    return textfocus.build_mosaics(classifier(), data, count, min_accuracy=0.7, **options)


def columns_of(table):
    """A frame as JSON, without what depends on the clock."""
    timeless = [name for name in table.columns if "seconds" not in name]
    return table.select(timeless).to_dict(as_series=False)


def model_values():
    ids = classifier().tokenizer(TEXTS)["input_ids"]
    embeddings = classifier().embed(ids[0])
    return {
        "classes": classifier().classes,
        "outputs": classifier().outputs(ids).tolist(),
        "forward": classifier().forward(embeddings[None]).tolist(),
    }


def mosaic_values():
    return {"default": columns_of(mosaics()), "pairs": columns_of(mosaics(3, size=2, seed=7))}


def attribution_values(name):
    method = getattr(own, name, name)
    inputs = {"mosaics": mosaics(), "texts": TEXTS}
    return {
        f"{variant} on {kind}": columns_of(
            textfocus.attribute(classifier(), given, method, **settings)
        )
        for variant, settings in METHODS[name].items()
        for kind, given in inputs.items()
        if kind == "mosaics" or variant == "default"
    }


def score_values():
    built = mosaics(12)
    attributions = [
        textfocus.attribute(classifier(), built, own.noise, name=f"noise {repeat}", repeat=repeat)
        for repeat in range(2)
    ]
    scores = [textfocus.score(table, built) for table in attributions]
    return {
        "text_focus": textfocus.text_focus(
            [0, 3, -1, 2, -4, 0], [-1, 0, 0, 1, 1, -1], [True, False]
        ),
        "scores": columns_of(scores[0]),
        "ranking": columns_of(textfocus.rank(scores)),
    }


def word_counts(texts):
    return [[text.count("stale") * text.count("room"), len(text) / 10] for text in texts]


def explanation_values(kind):
    text, options = TEXTS[0], {}
    model = classifier()
    if kind == "background":
        options = {"background": ["The soup was warm.", TEXTS[1]]}
    if kind == "function":
        model, options = word_counts, {"mask": "_", "classes": ["pair", "length"]}
    explainer = partial(textfocus.GrammarSHAP, model, TREES, **options)
    explanations = {
        "default": explainer().explain(text),
        "sampled": explainer(budget=120, seed=3).explain(text, 0, levels=[0, -1]),
    }
    if kind == "classifier":
        explanations |= {
            "other_class": explanations["default"].for_class("positive"),
            "regression": explainer(budget=150, estimator="regression").explain(text, levels=[0]),
            "probability": explainer(output="probability").explain(text, labels=["PP"]),
            "groups": explainer().explain(text, groups=[[(2, 13), (26, 31)]]),
        }
    return json.loads(json.dumps({name: one.to_dict() for name, one in explanations.items()}))


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main(list(arguments))
    return output.getvalue()


def command_values():
    model = str(INPUTS / "model")
    return json.loads(printed("explain", "--model", model, "--parser", TREES, "--json", TEXTS[1]))


def row_values():
    lines = printed("inspect", "--jsonl", str(INPUTS / "reviews.tsv")).splitlines()
    return list(map(json.loads, lines))


# For each stage, the functions that give its values.
STAGES = {
    "rows": {"inspect": row_values},
    "predictions": {"classifier": model_values},
    "mosaics": {"build_mosaics": mosaic_values},
    "attributions": {name: partial(attribution_values, name) for name in METHODS},
    "scores": {"score": score_values},
    "explanations": {
        **{k: partial(explanation_values, k) for k in ("classifier", "background", "function")},
        "command": command_values,
    },
}


def control_values(results, name):
    """A control has no function of its own, so its values come from a run's folder."""
    files = sorted(results.glob(f"attributions/data/main/{name}/*.parquet"))
    return columns_of(pl.concat(map(pl.read_parquet, files)).select("mosaic", "target", "values"))


def signatures():
    """For each public callable, the name, kind and default of each parameter."""
    found = {name: getattr(textfocus, name) for name in textfocus.__all__}
    for owner, members in MEMBERS.items():
        found |= {f"{owner}.{name}": getattr(found[owner], name, None) for name in members.split()}
    # The library makes these, and users do not.
    for name in ("Audit", "Example", "Explanation", "Phrase", "Recommendation", "TextFocusError"):
        found.pop(name, None)
    return {
        name: [
            [p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)]
            for p in inspect.signature(function).parameters.values()
        ]
        for name, function in found.items()
        if callable(function)
    }


def flags():
    return {
        command: re.findall(r"^  (--[\w-]+)", printed(command, "--help"), re.M)
        for command in ("run", "explain", "audit", "inspect")
    }


def config_keys(root):
    """Each key's default, from the tables that are generated from the settings."""
    defaults = {}
    keys = (root / "config/README.md").read_text(encoding="utf-8").partition("\n## Keys")[2]
    for section in keys.split("\n### ")[1:]:
        for place in re.findall(r"`(.+?)`", section.partition("\n")[0]) or ["top level"]:
            rows = re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", section, re.M)
            defaults[place] = dict(rows)
    return defaults


def rules(root, folder):
    command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile", "--list-rules"]
    listed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return re.findall(r"^\w+", listed.stdout, re.M)


def documented(names, root):
    """Those of `names` that the user's docs show."""
    pages = [root / "README.md", root / "config/README.md", *root.glob("docs/*.md")]
    text = " ".join(
        page.read_text(encoding="utf-8") for page in pages if page.stem != "development"
    )
    return [name for name in names if re.search(rf"\b{name}\b", text)]


def table_columns(results):
    files = sorted(results.glob("tables/*.csv"))
    return {file.name: pl.read_csv(file).columns for file in files}


def leaderboard(results):
    board = pl.read_csv(results / "tables/leaderboard.csv").sort("variant")
    board = board.filter(pl.col("method") != "paint")  # a control that the release lacks
    return columns_of(board.select("variant", "mosaics", "textfocus", "ci_low", "ci_high", "tier"))
