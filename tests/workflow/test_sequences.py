"""Whatever has happened to a results folder, a run leaves the tables of a fresh run in it.

For more sequences than CI's, set TEXTFOCUS_SEQUENCES to their count. Each is seeded by its number.
"""

import json
import os
import random
import shutil
from copy import deepcopy
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from safetensors.numpy import load_file, save_file

from textfocus.data import BUNDLED_SAMPLE

SEQUENCES = int(os.environ.get("TEXTFOCUS_SEQUENCES", "3"))
CHANGES_IN_A_SEQUENCE = 4
START = {"seed": 0, "mosaics": 5, "baseline": "mask", "data": 0, "model": 0, "gradient": False}


class Folder:
    """A user's project. `state` says what its config, its data file and its model are."""

    def __init__(self, project, tiny_model, state, draws=None):
        self.project, self._model, self._draws = project, tiny_model, draws
        self.state = deepcopy(state)

    def run(self, labels=None):
        """The data and the model are overwritten in place, and keep their old time stamps."""
        folder, state = self.project.folder, self.state
        header, *rows = BUNDLED_SAMPLE.read_text().splitlines(keepends=True)
        (folder / "rows.tsv").write_text("".join([header, *rows[: 60 - 10 * state["data"]]]))
        shutil.copytree(self._model, folder / "model", dirs_exist_ok=True)
        weights = load_file(folder / "model/model.safetensors")
        weights["pre_classifier.bias"] += 0.3 * state["model"]
        save_file(weights, folder / "model/model.safetensors", {"format": "pt"})
        for file in (folder / "rows.tsv", *(folder / "model").iterdir()):
            os.utime(file, (1e9, 1e9))
        task = {"model": "model", "data": "rows.tsv", "mosaics": state["mosaics"]}
        methods = {"occlusion": {"baseline": state["baseline"]}, "gradient": {}}
        config = {"seed": state["seed"], "threads": 1, "shard_size": 8}
        config["tasks"] = {"reviews": task | {"labels": labels or {}}}
        config["methods"] = methods if state["gradient"] else methods | {"gradient": False}
        (folder / "test.json").write_text(json.dumps(config))
        return self.project.snakemake("ranking", check=labels is None)

    def tables(self):
        tables = map(self.project.table, ("leaderboard", "comparisons", "class_scores"))
        return [table.drop("seconds_per_mosaic", strict=False) for table in tables]

    def change_a_setting(self):
        key, values = self._draws.choice(
            [("seed", (0, 1)), ("mosaics", (5, 7)), ("baseline", ("mask", "unk"))]
        )
        self.state[key] = values[self.state[key] == values[0]]

    def change_the_data(self):
        self.state["data"] ^= 1

    def change_the_model(self):
        self.state["model"] ^= 1

    def add_or_drop_a_method(self):
        self.state["gradient"] ^= True

    def delete_a_file(self):
        self._some_file().unlink()

    def truncate_a_file(self):
        file = self._some_file()
        os.truncate(file, file.stat().st_size // 2)

    def copy_without_hidden_files(self):
        """As `cp -r` would: in any order, and with new time stamps."""
        folder, old = self.project.folder, self.project.results.rename(self.project.folder / "old")
        files = sorted(file for file in old.rglob("[!.]*") if file.is_file())
        for file in self._draws.sample(files, len(files)):
            copy = self.project.results / file.relative_to(old)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        shutil.rmtree(old)
        shutil.rmtree(folder / ".snakemake", ignore_errors=True)

    def be_refused(self):
        """The remedy is to drop these labels, as the next run does."""
        before = self.project.written()
        output = self.run(labels={"negative": "positive", "positive": "negative"})
        assert "--labels (config key labels)" in output
        assert self.project.written() == before

    def _some_file(self):
        return self.project.results / self._draws.choice(sorted(self.project.written()))


CHANGES = [
    *(Folder.change_a_setting, Folder.change_the_data, Folder.change_the_model),
    *(Folder.add_or_drop_a_method, Folder.delete_a_file, Folder.truncate_a_file),
    *(Folder.copy_without_hidden_files, Folder.be_refused),
]


@pytest.fixture(scope="module")
def fresh(copy_of_workflow, tmp_path_factory, tiny_model):
    """The finished run of a state, in a folder of its own."""
    made = {}

    def run_of(state):
        if (key := json.dumps(state)) not in made:
            made[key] = Folder(copy_of_workflow(tmp_path_factory.mktemp("new")), tiny_model, state)
            made[key].run()
        return made[key]

    return run_of


@pytest.mark.parametrize("number", range(SEQUENCES))
def test_a_sequence_of_changes_ends_in_a_fresh_runs_tables(fresh, tiny_model, tmp_path, number):
    draws, first = random.Random(number), fresh(START).project
    project = type(first)(Path(shutil.copytree(first.folder, tmp_path / "project")))
    folder = Folder(project, tiny_model, START, draws)
    for step, change in enumerate(draws.choices(CHANGES, k=CHANGES_IN_A_SEQUENCE), 1):
        change(folder)
        print(change.__name__, folder.state)  # pytest shows the sequence of a failure
        if step == CHANGES_IN_A_SEQUENCE or draws.random() < 0.3:
            folder.run()
            print("run")
    for found, expected in zip(folder.tables(), fresh(folder.state).tables(), strict=True):
        assert_frame_equal(found, expected, abs_tol=1e-4)
    assert project.jobs("ranking") == {}


def test_each_change_moves_the_scores_that_the_sequences_compare(fresh):
    changed = START | {"model": 1}
    scores = [fresh(state).tables()[0].filter(control=False) for state in (START, changed)]
    assert abs(pl.concat(scores)["textfocus"].diff()[1]) > 1e-3
