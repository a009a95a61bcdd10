"""Mosaics and verdicts for pairs, long texts, every head, functions, and data without labels."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import textfocus
from textfocus import Classifier, TextFocusError
from textfocus.data.rows import order_rows, read_rows
from textfocus.experiments.second_opinions.measurements import perturb_texts
from textfocus.methods.own import files_of_own
from textfocus.models.wrappers import as_model
from textfocus.pipeline.config import load_config
from textfocus.pipeline.plan import Plan
from textfocus.ranking import in_memory, schemas
from textfocus.tasks.registry import load_task
from tiny_models import SAMPLE, random_model, stock_logits

ROWS = pl.DataFrame(SAMPLE, schema=["text", "label"], orient="row")
WORDS = [first + second for first in "bcdfghjk" for second in "aeiou"]
WEIGHTS = dict(zip(WORDS, np.random.default_rng(0).normal(size=len(WORDS)), strict=True))
EMOTIONS = ["joy", "fear", "anger"]


def texts_of(count):
    random = np.random.default_rng(1)
    return [" ".join(random.choice(WORDS, 6, replace=False)) for _ in range(count)]


def linear(texts):
    return [sum(WEIGHTS[word] for word in text.split()) for text in texts]


def build(model, rows, count=12, block_rows=1000, **settings):
    return in_memory.build_mosaics(as_model(model), rows, count, 0, block_rows, **settings)


def members(mosaics):
    """Each text with its pool and its mosaic's target."""
    for text, pools, [target] in mosaics.select("text", "classes", "targets").iter_rows():
        yield from ((one, pool, target) for one, pool in zip(text.split("\n"), pools, strict=True))


@pytest.fixture(scope="module")
def multi_label():
    """A classifier that gives each label to half of the texts, and the labels that it gives."""
    kind = {"problem_type": "multi_label_classification", "id2label": dict(enumerate(EMOTIONS))}
    model, tokenizer = random_model("bert", **kind)
    texts = ROWS["text"].to_list()
    logits = np.array([stock_logits(model, tokenizer, text).numpy() for text in texts])
    middle = np.median(logits, axis=0)
    model.classifier.bias.data -= model.classifier.bias.new_tensor(middle)
    held = [np.flatnonzero(row > middle).tolist() for row in logits]
    return Classifier(model, tokenizer, device="cpu"), dict(zip(texts, held, strict=True))


def test_pairs_are_single_inputs_with_the_stock_models_outputs(tmp_path):
    model, tokenizer = random_model("bert", num_labels=3)
    classifier = Classifier(model, tokenizer, device="cpu")
    rows = pl.DataFrame({"text": ["a warm\nfilm"] * 60, "pair": ROWS["text"][:60]})
    mosaics, notes, _ = build(classifier, rows)
    schemas.MOSAICS.write(mosaics, tmp_path / "mosaics.parquet")
    assert schemas.MOSAICS.read(tmp_path / "mosaics.parquet").equals(mosaics)
    assert mosaics["rows"].explode(empty_as_null=False).n_unique() == 12
    for example in load_task("classification").examples(mosaics):
        pair = example.text[: example.pair_start - 1], example.text[example.pair_start :]
        stock, logits = tokenizer(*pair), stock_logits(model, tokenizer, *pair).numpy()
        assert (pair[0], example.token_ids.tolist()) == ("a warm\nfilm", stock["input_ids"])
        assert example.token_types.tolist() == stock["token_type_ids"]
        assert (set(example.segments), example.targets) == ({-1, 0, 1}, (logits.argmax(),))
        assert as_model(classifier).predict([example])[0] == pytest.approx(logits, abs=1e-4)
    assert "Pairs cannot be joined" in notes["design_notes"][0]
    scores = textfocus.score(textfocus.attribute(classifier, mosaics, "gradient"), mosaics)
    assert scores["textfocus"].count() == scores["sparse_textfocus"].count() == 0


def test_a_long_text_is_judged_on_one_of_its_windows():
    classifier = Classifier(*random_model("bert", max_position_embeddings=64), device="cpu")
    texts = [" ".join(ROWS["text"][start : start + 12]) for start in range(0, 180, 6)]
    rows, model = pl.DataFrame({"text": texts}), as_model(classifier)
    mosaics, notes, _ = build(classifier, rows)
    place = {
        text[slice(*span)]: index
        for text in texts
        for index, (span,) in enumerate(model.fit((text,), windows=True, truncate=False))
    }
    assert len({place[text] for text in mosaics["text"]}) > 1
    assert mosaics["token_ids"].list.len().max() <= 64
    assert notes["design_notes"][1].startswith("30 of the 30 rows read are longer")
    for data in (rows, rows.with_columns(label=pl.int_range(30) % 2)):
        with pytest.raises(TextFocusError, match=r"too long.*`design\.size: 1`"):
            textfocus.build_mosaics(classifier, data)


def test_single_inputs_are_all_used_before_any_is_repeated(tiny_classifier):
    rows = pl.concat([ROWS.filter(label="positive")[:2], ROWS.filter(label="negative")[:10]])
    mosaics = textfocus.build_mosaics(tiny_classifier, rows, 12, size=1)
    found = zip(mosaics["text"], mosaics["targets"].list.first(), strict=True)
    assert sorted(found) == sorted((text, int(label == "positive")) for text, label in rows.rows())


@pytest.mark.parametrize("form", ["none", "names", "numbers", "bits", "list"])
def test_multi_label_mosaics_set_a_label_against_its_absence(multi_label, form):
    classifier, held = multi_label
    spell = {
        "names": lambda own: "; ".join(EMOTIONS[index].title() for index in own),
        "numbers": lambda own: "|".join(map(str, own)),
        "bits": lambda own: str(np.isin(range(3), own) * 1.0),
        "list": lambda own: [EMOTIONS[index] for index in own],
    }
    rows = pl.DataFrame({"text": list(held)})
    if form != "none":
        rows = rows.with_columns(label=pl.Series(list(map(spell[form], held.values()))))
    mosaics, notes, _ = build(classifier, rows)
    assert mosaics["targets"].to_list() == [[0], [1], [2]] * 4
    assert [sorted(pools) for pools in mosaics["classes"]][1] == [1, 1, 4, 4]
    for text, pool, target in members(mosaics):
        assert pool == target + 3 * (target not in held[text])
    assert notes["classes"] == [*EMOTIONS, "not joy", "not fear", "not anger"]
    assert "correct" not in notes["tally"]
    assert build(classifier, rows, block_rows=30).mosaics.equals(mosaics)


def test_labels_that_the_model_contradicts_are_refused(multi_label):
    classifier, held = multi_label
    labels = [[name for i, name in enumerate(EMOTIONS) if i not in own] for own in held.values()]
    with pytest.raises(TextFocusError, match=r"accuracy is 0%.*chance is 50%"):
        build(classifier, pl.DataFrame({"text": list(held), "label": labels}))


@pytest.mark.parametrize("form", ["none", "numbers", "names"])
def test_a_score_sets_high_against_low_without_reading_every_row(form):
    texts, seen = texts_of(3000), set()
    rows = pl.DataFrame({"text": texts, "label": linear(texts)})
    # Labels are cut at their own quartiles, and scores at those of the first 200 rows.
    known = linear(order_rows(rows, 0, 1)[0]["text"][:200]) if form == "none" else rows["label"]
    low, middle, high = np.quantile(known, [0.26, 0.5, 0.74])
    settings = {"count": 60}
    if form == "names":
        rows = rows.with_columns(label=pl.col("label") > middle)
        low, high, settings["labels"] = middle, middle, {"true": "high", "false": "low"}
    rows = rows.drop("label") if form == "none" else rows
    watched = lambda batch: seen.update(batch) or linear(batch)  # noqa: E731
    mosaics, notes, _ = build(watched, rows, block_rows=70, **settings)
    assert len(seen) < 700
    for text, pool, target in members(mosaics):
        assert target == 0
        assert linear([text])[0] > high if pool == 0 else linear([text])[0] < low
    assert notes["classes"] == ["high", "low"]
    assert build(linear, rows, **settings).mosaics.equals(mosaics)


@pytest.mark.parametrize("problem", [None, "regression"])
def test_a_head_with_one_output_sets_high_against_low(problem):
    parts = random_model("bert", num_labels=1, problem_type=problem)
    scores = {0: [], 1: []}
    for text, pool, _ in members(textfocus.build_mosaics(parts, ROWS.drop("label"), 8)):
        scores[pool].append(stock_logits(*parts, text).item())
    assert len(scores[0]) == len(scores[1]) == 16
    assert min(scores[0]) > max(scores[1])
    with pytest.raises(TextFocusError, match=r"no numbers.*LABEL=high"):
        textfocus.build_mosaics(parts, ROWS)


def test_second_opinions_on_a_regression_model_use_its_score(tmp_path):
    parts = random_model("bert", num_labels=1, problem_type="regression")
    classifier, files = Classifier(*parts, device="cpu"), [tmp_path / n for n in "abc"]
    mosaics = textfocus.build_mosaics(classifier, ROWS.drop("label"), 1, size=2)
    schemas.ATTRIBUTIONS.write(textfocus.attribute(classifier, mosaics, "occlusion"), files[0])
    schemas.MOSAICS.write(mosaics, files[1])
    perturb_texts(as_model(classifier), files[:1], files[1:2], 0, files[2])
    assert schemas.MEASURES.read(files[2])["value"].is_finite().sum() == 4


def test_without_labels_the_confident_half_of_each_class_is_used(tiny_classifier):
    parts = tiny_classifier.model, tiny_classifier.tokenizer
    leads = {text: stock_logits(*parts, text).diff().item() for text in ROWS["text"]}
    medians = [np.median([v for v in leads.values() if v * sign > 0]) for sign in (-1, 1)]
    mosaics, notes, _ = build(tiny_classifier, ROWS.drop("label"))
    for text, pools in mosaics.select("text", "classes").iter_rows():
        for one, pool in zip(text.split("\n"), pools, strict=True):
            assert (leads[one] - medians[pool]) * (2 * pool - 1) > -1e-4
    assert notes["design_notes"][0].startswith("No labels were used")
    assert build(tiny_classifier, ROWS.drop("label"), block_rows=16).mosaics.equals(mosaics)
    assert "design_notes" not in build(tiny_classifier, ROWS).notes


@pytest.mark.parametrize("paired", [False, True])
def test_occlusion_is_exact_on_a_linear_function_and_is_named(paired):
    def model(batch):
        return np.subtract(*map(linear, zip(*batch, strict=True))) if paired else linear(batch)

    texts = texts_of(200)
    rows = pl.DataFrame({"text": texts} | ({"pair": texts[::-1]} if paired else {}))
    found = textfocus.recommend(model, rows, ["occlusion"], mosaics=20)
    rows = found.leaderboard.rows_by_key("method", named=True, unique=True)
    assert rows["occlusion"]["word_test"] == pytest.approx(1)
    assert rows["paint"]["word_test"] == 0
    assert rows["paint"]["textfocus"] == (None if paired else 1)
    assert found.method == "occlusion"
    assert str(found).startswith("Use Occlusion.\n")


def test_a_scikit_learn_pipeline_is_ranked_by_its_own_classes():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(*ROWS.to_dict().values())
    mosaics = textfocus.build_mosaics(pipeline, ROWS, 6)
    labels = dict(SAMPLE)
    for text, pools in mosaics.select("text", "classes").iter_rows():
        assert [labels[one] for one in text.split("\n")] == pipeline.classes_[pools].tolist()
    scores = textfocus.score(textfocus.attribute(pipeline, mosaics, "occlusion"), mosaics)
    assert textfocus.rank(scores)["textfocus"][0] > 0.7
    assert textfocus.attribute(pipeline, ["a dull film"], "occlusion")["tokens"].to_list() == [
        ["a", "dull", "film"]
    ]
    with pytest.raises(TextFocusError, match=r"needs gradients.*lime, occlusion"):
        textfocus.recommend(pipeline, ROWS, ["lime", "deeplift_full"])


def test_a_multi_label_pipeline_sets_a_label_against_its_absence():
    texts = texts_of(300)
    held = np.array([[word in text.split() for word in WORDS[:3]] for text in texts])
    classifier = OneVsRestClassifier(LogisticRegression(C=100))
    pipeline = make_pipeline(CountVectorizer(), classifier).fit(texts, held)
    mosaics = textfocus.build_mosaics(pipeline, pl.DataFrame({"text": texts}), 6)
    for text, pool, target in members(mosaics):
        assert pool == target + 3 * (WORDS[target] not in text.split())


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("a.txt", "a warm film\ndull, and long\n", None),
        ("a.txt", "it is warm, but not at all funny\nit is dull, and far too long\n", None),
        ("a.csv", "id,text\n1,a warm film\n2,dull and long\n", None),
        ("a.csv", "text,label\na warm film,\ndull and long,\n", None),
        ("a.csv", "text,mood\na warm film,good\ndull and long,bad\n", ["good", "bad"]),
        (
            "a.json",
            [{"text": "a", "labels": ["x", "y"]}, {"text": "b", "labels": []}],
            ["[x, y]", "[]"],
        ),
        (
            "a.parquet",
            [{"text": "a", "labels": [0, 2]}, {"text": "b", "labels": []}],
            ["[0, 2]", "[]"],
        ),
    ],
)
def test_a_file_has_no_labels_one_or_several(tmp_path, name, content, labels):
    if name.endswith(".parquet"):
        pl.DataFrame(content).write_parquet(tmp_path / name)
    else:
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    rows = read_rows(tmp_path / name).rows
    assert (rows.height, rows.to_dict(as_series=False).get("label")) == (2, labels)
    assert "label" not in read_rows(tmp_path / name, ignore_labels=True).rows


def test_commas_in_prose_split_off_no_label_and_a_broken_table_is_no_prose(tmp_path):
    lines = [f"{first}, {second}" for first, second in zip(*[iter(texts_of(60))] * 2, strict=True)]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert read_rows(tmp_path / "a.txt").rows.drop("line").to_dict(as_series=False) == {
        "text": lines
    }
    (tmp_path / "a.txt").write_text("\n".join([*(f"{t}, good" for t in texts_of(30)), '"a, bad']))
    with pytest.raises(TextFocusError, match="double quote"):
        read_rows(tmp_path / "a.txt")


def test_a_model_of_ones_own_is_keyed_by_its_modules_and_the_files_they_name(tmp_path):
    for name in ("helper.py", "weights.bin", "other.bin"):
        (tmp_path / name).touch()
    (tmp_path / "mine.py").write_text("import helper\nmodel = helper.load('weights.bin')")
    files = files_of_own(f"{tmp_path / 'mine.py'}:model")
    assert [file.name for file in files] == ["mine.py", "helper.py", "weights.bin"]


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"data": {"bundled": True, "pair_column": "b"}}, "has single inputs"),
        (
            {"data": {"bundled": True, "pair_column": "b"}, "design": {"size": 2}},
            "cannot be joined",
        ),
        ({"model": "mine:model"}, "a model from the hub"),
    ],
)
def test_what_needs_mosaics_or_a_classifier_is_refused(task, cause):
    config = {"tasks": {"t": {"model": "m", "data": {"bundled": True}, **task}}}
    with pytest.raises(TextFocusError, match=cause):
        Plan(load_config(config)).choose_experiments(["premise"], lambda _: False)
