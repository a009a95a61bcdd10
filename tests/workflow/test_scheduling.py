import json
import re

import pytest

FAILS_ONCE = """
import json, os, pathlib
import numpy as np

def ones(classifier, examples, settings):
    seen = pathlib.Path("seen.json")
    if not seen.exists():
        seen.write_text(json.dumps(dict(os.environ)))
        os._exit(137)
    return [np.ones((2, len(example.token_ids))) for example in examples]
"""


def test_scores_depend_on_neither_shards_blocks_nor_cores(project, finished):
    project.configure(lambda config: config.update(shard_size=4, threads=2, batch_tokens=70))
    project.configure(lambda config: config.update(block_rows=40))
    for kind in ("attributions", "mosaics", "scores"):
        for file in (project.results / kind).rglob("*.parquet"):
            file.unlink()
    variants = ("deeplift", "lime", "random", "lexicon", "paint")
    project.snakemake(*(f"results/scores/reviews/main/{name}.parquet" for name in variants))
    assert (project.results / "attributions/reviews/main/deeplift/4-6.parquet").exists()
    for name in variants:
        found, expected = (run.scores(name)["textfocus"].to_list() for run in (project, finished))
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_retry_asks_for_twice_the_memory_and_time(project):
    (project.folder / "own.py").write_text(FAILS_ONCE)
    project.configure(lambda config: config.update(methods={"own": {"method": "own.py:ones"}}))
    shard = "results/attributions/reviews/main/own/0-6.parquet"
    output = project.snakemake(shard, "--retries", "1")
    asked = re.findall(r"runtime=(\d+), .* mem_mb=(\d+)", output)
    assert asked == [("120", "6000"), ("240", "12000")]
    seen = json.loads((project.folder / "seen.json").read_text())
    assert (seen["POLARS_MAX_THREADS"], seen["TEXTFOCUS_GPU_LOCKS"]) == (
        "1",
        str(project.results / "logs"),
    )
