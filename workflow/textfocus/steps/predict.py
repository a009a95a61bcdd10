"""Classify one block of a task's rows."""

from collections import Counter
from pathlib import Path

import polars as pl

from textfocus import schemas
from textfocus.config import Hardware
from textfocus.data.labels import map_labels
from textfocus.progress import with_progress
from textfocus.steps.loading import load_classifier, runtime_notes

_ROWS_AT_ONCE = 200


def predict_block(
    rows: Path,
    model: Path,
    labels: dict[str, str],
    block: int,
    hardware: Hardware,
    threads: int,
    output: Path,
) -> None:
    classifier = load_classifier(model, hardware, threads)
    frame, everything = classifier.tokens.frame, schemas.ROWS.read(rows)
    mapping = map_labels(sorted(everything["label"].unique()), classifier.classes, labels or None)
    everything = everything.with_columns(label_index=pl.col("label").replace_strict(mapping))
    table = everything.filter(block=block)
    encoded = classifier.tokens.encode(table["text"].to_list())

    # A text that fills more than half of the model's input fits no mosaic.
    lengths = [len(text.token_ids) for text in encoded]
    fitting = [index for index, length in enumerate(lengths) if 0 < length <= frame.room(2)]
    fitting.sort(key=lengths.__getitem__)
    batches = [fitting[i : i + _ROWS_AT_ONCE] for i in range(0, len(fitting), _ROWS_AT_ONCE)]
    predicted: dict[int, int] = {}
    for batch in with_progress(batches, len(batches), f"predict {rows.parent.name}, batches"):
        logits = classifier.outputs([frame.wrap(encoded[index].token_ids) for index in batch])
        predicted.update(zip(batch, logits.argmax(-1).tolist(), strict=True))

    unread = Counter(everything.filter(pl.col("block") > block)["label_index"])
    schemas.PREDICTIONS.write(
        table.with_columns(
            predicted=pl.Series([predicted.get(index) for index in range(table.height)]),
            token_ids=pl.Series([text.token_ids for text in encoded]),
            starts=pl.Series([text.offsets[:, 0] for text in encoded]),
            ends=pl.Series([text.offsets[:, 1] for text in encoded]),
        ),
        output,
        classes=classifier.classes,
        labels={label: classifier.classes[index] for label, index in mapping.items()},
        unread=[unread[index] for index in range(len(classifier.classes))],
        frame=frame.model_dump(),
        **runtime_notes(classifier),
    )
