"""Fine-tune a task's model, and measure its accuracy on the task's own rows."""

from pathlib import Path

import torch

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json, write_json
from textfocus.core.hashing import checksum
from textfocus.core.progress import log
from textfocus.data.hub import locate_model
from textfocus.models.training import new_classifier
from textfocus.pipeline.config import Hardware, Training
from textfocus.pipeline.steps.training import train_and_save
from textfocus.ranking import schemas
from textfocus.ranking.pools import IS_CORRECT, classify, with_classes

_MOST_TESTED = 5000


def fine_tune(
    base: Path,
    training_rows: Path,
    rows: Path,
    settings: Training,
    labels: dict[str, str],
    name: str,
    seed: int,
    hardware: Hardware,
    threads: int,
    folder: Path,
    output: Path,
) -> None:
    torch.set_num_threads(threads)
    card, held_out = read_json(base), schemas.ROWS.read(rows)
    seen = schemas.ROWS.read(training_rows).join(held_out, on="text", how="anti").sort("row")
    seen = seen[: settings.max_rows]
    classes = settings.classes or sorted(seen["label"].unique())
    if seen["label"].n_unique() < 2:
        raise TextFocusError(
            f"{seen.height} training rows are left once the task's own texts are taken out, and "
            "they have fewer than two labels. Give `fine_tune.data` other rows than `data`."
        )
    seen, held_out = (
        with_classes(table, classes, labels, schemas.ROWS.notes(path).get("label_names"))
        for table, path in ((seen, training_rows), (held_out, rows))
    )
    trusted = card["trust_remote_code"]
    source = locate_model(card["source"], card.get("commit"), trusted).folder
    classifier = train_and_save(
        new_classifier(source, card["name"], classes, seed, trusted),
        seen.select("text", "label_index").rows(),
        hardware,
        folder,
        seed=seed,
        **settings.model_dump(include={"epochs", "learning_rate", "batch_size"}),
    )
    tested = classify(classifier, held_out[:_MOST_TESTED])
    correct, total = tested.filter(IS_CORRECT).height, tested["predicted"].count()
    log.info("%s: right on %d of %d held-out rows", name, correct, total)
    identity = {"name": name, "source": str(folder), "sha256": checksum(folder)}
    training = {"base": card, "rows": seen.height, "correct": correct, "tested": total}
    write_json(output, {**identity, "trust_remote_code": trusted, "training": training})
