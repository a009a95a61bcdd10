"""Answers and a prompted classifier, from their files to a report."""

import json
import shlex

import polars as pl
import pytest

from random_generators import random_generator
from textfocus.cli import main
from textfocus.cli import workflow as running
from textfocus.data import BUNDLED_SAMPLE
from textfocus.models.wrappers import as_model
from tiny_models import SAMPLE

TEXTS = [text for text, _ in SAMPLE]
TEMPLATE = "Review: {text}\nIs it good or bad?\n"


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generator")
    for part in random_generator("llama"):
        part.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def answerer(tmp_path_factory):
    """It always writes the same letter, and how surely depends on the context."""
    model, tokenizer = random_generator("llama")
    [word] = tokenizer("z", add_special_tokens=False)["input_ids"]
    model.model.embed_tokens.weight.data[:, 0] = 5
    model.lm_head.weight.data[word, 0] = 2
    folder = tmp_path_factory.mktemp("answerer")
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return str(folder)


def run_as_commanded(bare, monkeypatch, *arguments):
    """The command's config goes to the copy of the workflow, whose jobs start at once."""
    configs = []
    monkeypatch.setattr(running, "run_workflow", lambda config, *_: configs.append(config))
    assert not main(["run", *map(str, arguments), "--out", "out", "--cores", "1"])
    (bare.folder / "test.json").write_text(json.dumps(configs[0] | {"results": "results"}))
    output = " ".join(bare.snakemake().split())
    return output, json.loads((bare.results / "verdict.json").read_text())["tasks"]["data"]


@pytest.mark.filterwarnings("ignore:The answer")
def test_answers_are_ranked_on_mosaics_of_passages(bare, monkeypatch, answerer, open_page):
    rows = [
        (f"{TEXTS[n]} <b>No. {n}</b> is it. So. And {n}.", f"<i>Which {n}?", "z") for n in range(24)
    ]
    table = pl.DataFrame(rows, ["context", "question", "answer"], orient="row")
    table.write_csv(data := bare.folder / "questions.csv")
    arguments = ["--model", answerer, "--data", data, "--methods", "occlusion", "--mosaics", 20]
    output, verdict = run_as_commanded(bare, monkeypatch, *arguments)

    board = bare.table("leaderboard")
    assert set(board["variant"]) == {"occlusion", "random", "overlap", "paint"}
    assert board["chance"].to_list() == pytest.approx([1 / 3] * 4)
    assert verdict["best"]["title"] == "Occlusion"
    checks = ["Sentence contrast", "Word overlap", "Premise", "Randomised model", "Equal sparsity"]
    assert [check["name"] for check in verdict["checks"]] == checks
    page = open_page(bare.results / "report.html")
    shown = page.locator("body").inner_text()
    assert "<i>Which" in shown
    for text in (output, shown):
        assert "0.33 is chance" in text
        assert not any(word in text for word in ("[MASK]", "Lexicon", "0.5 is chance"))
    exec(verdict["code"], {})
    words = shlex.split(page.locator("[data-step=explain]").inner_text())
    assert not main(words[words.index("explain") :])
    assert "Nothing to be done" in bare.snakemake()


def test_a_prompted_classifier_is_ranked_and_a_new_prompt_starts_anew(bare, monkeypatch, generator):
    words = {"negative": "a", "positive": "t"}
    arguments = ["--model", generator, "--data", BUNDLED_SAMPLE, "--ignore-labels", "--mosaics", 3]
    arguments += ["--template", TEMPLATE.replace("\n", "\\n"), "--methods", "deeplift_full"]
    arguments += ["--label-words", "negative=a,positive=t"]
    output, _ = run_as_commanded(bare, monkeypatch, *arguments)
    assert "[UNK]" not in output
    assert "Substitutes" not in (bare.results / "report.html").read_text(encoding="utf-8")
    model = as_model(generator, template=TEMPLATE, label_words=words)
    rows = pl.read_parquet(bare.results / "predictions/data/0.parquet")
    found = model.predict([model.read((text,), None) for text in rows["text"]])
    assert found.argmax(1).tolist() == rows["predicted"].to_list()

    bare.configure(lambda config: config["tasks"]["data"].update(template=f"A {TEMPLATE}"))
    assert "predictions/data/0" in bare.rewritten("results/predictions/data/0.parquet")


def test_a_generative_model_on_labelled_texts_asks_for_a_prompt(generator, capsys):
    assert main(["run", "--model", generator, "--data", str(BUNDLED_SAMPLE), "--out", "out"])
    assert "give --template and --label-words" in capsys.readouterr().err
