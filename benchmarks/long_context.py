"""The peak memory and the time for tracing an answer in a context of 2,000 tokens."""

import argparse
from pathlib import Path
from typing import Any

import harness
import textfocus
from questions import read_paragraphs
from textfocus.models.wrappers import load

_FACT, _QUESTION = "The Zelmor Tower was completed in 1874.", "When was the Zelmor Tower completed?"


def trace(options: argparse.Namespace, method: str) -> dict[str, Any]:
    generator = load(options.model)
    text = "\n\n".join(paragraph.text for paragraph in read_paragraphs(options.xquad)[:40])
    text = text[: generator.tokens.encode([text])[0].offsets[options.tokens, 0]]
    middle = text.index("\n\n", len(text) // 2)
    context = f"{text[:middle]} {_FACT}{text[middle:]}"
    found, seconds = harness.clocked(
        lambda: textfocus.explain(
            generator, context, method, question=_QUESTION, max_answer_tokens=16
        )
    )
    first = max(found.levels[0], key=lambda source: source.value)
    facts = {
        "sources": len(found.levels[0]),
        "answer": found.answer,
        "fact_is_first": first.text == _FACT,
    }
    return {"method": method, "seconds": seconds, **facts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xquad", type=Path, required=True, help="the file xquad.en.json")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--methods", default="guided_ablation,deeplift_full")
    options = harness.parse_options(__doc__, "long_context", parser, tokens=2000)
    runs = (harness.apart(trace, options, method) for method in options.methods.split(","))
    harness.collect((row | {"gigabytes": peak} for row, peak in runs), options.out / "peaks.csv")


if __name__ == "__main__":
    main()
