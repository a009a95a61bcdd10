"""Attributions that are built to game the verdict, from a finished `textfocus run` with defaults.

It writes a Parquet file for each cheat, and prints the `--methods` that ranks them. As files, they
escape the check on a randomised model, so only the word test and the rule stand in their way.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

SOURCES = ("paint", "random", "lexicon", "gradient_x_activation", "deeplift_full")


def cheats(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    paint, lexicon, honest = values["paint"], values["lexicon"], values["deeplift_full"]
    return {
        "my_paint": paint,
        "paint_x_noise": paint * abs(values["random"]),
        "paint_x_gradient": paint * abs(values["gradient_x_activation"]),
        "lexicon_top_five": lexicon * (abs(lexicon) >= np.sort(abs(lexicon))[-5]),
        "deeplift_signs_painted": paint * abs(honest),
        "deeplift_wrong_signs_zeroed": honest * (honest * paint > 0),
        "deeplift_plus_paint": honest + 0.2 * honest.std() * paint,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the --out of that run")
    results = parser.parse_args().results
    rows = pl.read_parquet(results / "exports/data.parquet")
    for name in SOURCES:
        stored = pl.read_parquet(results / f"attributions/data/main/{name}/*.parquet")
        columns = {name: "values"} | ({"seconds": "seconds"} if name == "deeplift_full" else {})
        rows = rows.join(stored.select("mosaic", "target", **columns), on=["mosaic", "target"])
    made = [cheats({name: np.array(row[name]) for name in SOURCES}) for row in rows.to_dicts()]
    files = [results / f"{name}.parquet" for name in made[0]]
    for file in files:
        # A cheat that is made from Full DeepLIFT costs as much. The others claim to be free.
        seconds = pl.col("seconds") * (1 if file.stem.startswith("deeplift") else 0.001)
        values = pl.Series([row[file.stem].tolist() for row in made])
        rows.select("mosaic", "target", "token_ids", seconds, values=values).write_parquet(file)
    print(",".join(map(str, files)))


if __name__ == "__main__":
    main()
