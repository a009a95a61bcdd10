"""Fine-tune a pretrained model briefly, to try textfocus on a real classifier of its family."""

import argparse
from pathlib import Path

import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from textfocus.data.files import read_labelled
from textfocus.data.rows import order_rows
from textfocus.progress import with_progress

BATCH = 16


def fine_tune(base: str, data: Path, classes: list[str], rows: int, rate: float, out: Path) -> None:
    """The data's labels are indices into `classes`. Each class gives equally many rows."""
    torch.manual_seed(0)
    table = order_rows(read_labelled(data).rows, seed=0, block_rows=rows)[0].filter(block=0)
    tokenizer = AutoTokenizer.from_pretrained(base)
    padding = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    model = AutoModelForSequenceClassification.from_pretrained(
        base, id2label=dict(enumerate(classes)), pad_token_id=padding
    )
    model.train().get_input_embeddings().requires_grad_(False)

    # Texts of like length share a batch, which halves the time spent on padding.
    encoded = tokenizer(table["text"].to_list(), truncation=True, max_length=64)["input_ids"]
    examples = sorted(zip(encoded, table["label"].cast(int), strict=True), key=lambda e: len(e[0]))
    batches = [examples[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    optimiser = torch.optim.AdamW(model.parameters(), rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    for index in with_progress(torch.randperm(len(batches)).tolist(), len(batches), "batches"):
        texts, labels = zip(*batches[index], strict=True)
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, texts)), True, padding)
        model(ids, attention_mask=ids != padding, labels=torch.tensor(labels)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--classes", type=lambda names: names.split(","), required=True)
    parser.add_argument("--rows", type=int, default=1200)
    parser.add_argument("--rate", type=float, default=5e-5)
    fine_tune(**vars(parser.parse_args()))
