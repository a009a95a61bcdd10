"""The audit through Snakemake and through its command, beside a run in the same folder."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl

from textfocus.cli import main

MODULE = """
def length(texts):
    return [len(text.split()) for text in texts]

def vowels(texts):
    return [sum(map(text.count, "aeiou")) for text in texts]
"""


def shards(written):
    return {name for name in written if name.startswith("audit/shards/")}


def test_an_audit_takes_the_verdicts_method_resumes_and_leaves_the_run_alone(project):
    def configure(config):
        config["methods"] = {"padded": {"method": "occlusion", "baseline": "pad"}}
        config["tasks"]["reviews"]["mosaics"] = 20
        config["audit"] = {"shard_rows": 120}

    project.configure(configure)
    both = {"audit/shards/0-120", "audit/shards/120-200"}
    assert shards(project.rewritten("all", "audit")) == both
    method = json.loads((project.results / "audit/plan.json").read_text())["method"]
    assert (method["method"], method["baseline"]) == ("occlusion", "pad")
    assert "The verdict in this folder names it" in (project.results / "audit.html").read_text()
    predictions = project.table("predictions")
    assert predictions["line"].to_list() == list(range(1, 201))

    (project.results / "audit/shards/120-200.parquet").unlink()
    project.configure(lambda config: config["audit"].update(words=5))
    written = project.rewritten("all", "audit")
    assert shards(written) == {"audit/shards/120-200"}
    assert all(name.startswith(("audit/", "explanations")) for name in written)
    assert "record_run" not in project.output
    assert project.table("predictions").equals(predictions)


def test_the_command_follows_its_model_and_data_and_shares_its_folder(tmp_path, preloaded):
    def textfocus(command, model, *more):
        arguments = [command, "--model", f"mine:{model}", "--data", "texts.csv", "--out", "out"]
        library = str(Path(__file__).parents[2] / "workflow")
        environment = preloaded | {"PYTHONPATH": str(library)}
        command = [sys.executable, "-m", "textfocus", *arguments, *more]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    def outputs(model):
        done = textfocus("audit", model, "--method", "occlusion")
        assert "Page: out/audit.html" in done.stdout, done.stderr
        return pl.read_csv(tmp_path / "out/tables/predictions.csv")["output"].to_list()

    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "texts.csv").write_text("text\na aa\nb b b b\n")
    assert outputs("length") == [2, 4]
    assert outputs("vowels") == [3, 0]
    (tmp_path / "texts.csv").write_text("text\n" + "".join(f"{'a' * n} b\n" for n in range(1, 41)))
    assert outputs("vowels") == list(range(1, 41))

    [shard] = tmp_path.glob("out/audit/shards/0-40.parquet")
    made = shard.stat().st_mtime_ns
    refused = textfocus("audit", "vowels", "--method", "gradient")
    assert (refused.returncode, "needs gradients" in refused.stderr) == (1, True)
    assert textfocus("run", "vowels", "--mosaics", "2", "--export-mosaics").returncode == 0
    config = (tmp_path / "out/textfocus.json").read_text()
    assert outputs("vowels") == list(range(1, 41))
    assert shard.stat().st_mtime_ns == made
    assert (tmp_path / "out/textfocus.json").read_text() == config


def test_a_users_own_file_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "audit.html").write_text("mine")
    (data := tmp_path / "texts.txt").write_text("one text\n")
    assert main(["audit", "--model", "org/model", "--data", str(data), "--out", str(tmp_path)])
    assert "audit.html is not from `textfocus audit`" in capsys.readouterr().err
