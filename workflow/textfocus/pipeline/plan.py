"""The plan of a run: its experiments, and the files and settings of each of its jobs."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json
from textfocus.experiments.base import Experiment
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.methods.registry import METHODS
from textfocus.pipeline.behaviour import probes_file
from textfocus.pipeline.config import Config
from textfocus.pipeline.jobs import RECORDS, read_record
from textfocus.pipeline.sources import Sources
from textfocus.ranking.arm_catalogue import ArmCatalogue
from textfocus.ranking.arms import MAIN_DESIGN
from textfocus.tasks.draws import blocks_needed
from textfocus.tasks.settings import DataSource, Training


class Plan(ArmCatalogue):
    config: Config

    def __init__(self, config: Config, failures: Mapping[str, str] | None = None):
        super().__init__(config, failures)
        self.experiments = {name: kind(name, self) for name, kind in EXPERIMENTS.items()}
        self.sources = Sources(config)
        self.sources.check()
        self._reduced: dict[tuple[str, ...], Plan] = {}
        self._has_chosen = False

    def without(self, failures: Mapping[str, str]) -> "Plan":
        """The plan without these arms, which are given by their keys, each with its cause."""
        if failures and (key := tuple(failures)) not in self._reduced:
            self._reduced[key] = Plan(self.config, failures)
        return self._reduced[tuple(failures)] if failures else self

    def choose_experiments(
        self, targets: Iterable[str], is_current: Callable[[Path], bool]
    ) -> list[Experiment]:
        """The report has those that are asked for, and earlier ones that need no job.

        To judge `claims`, which comes last, `is_current` asks again, and gets those chosen so far.
        """
        if self._has_chosen:
            return self.reported
        asked, self.reported, self._has_chosen = {*self.config.experiments, *targets}, [], True
        try:
            for name, experiment in self.experiments.items():
                remedy, table = experiment.obstacle(), experiment.tables()[0]
                if name in asked and remedy and not self.failures:
                    raise TextFocusError(f"for {name}, {remedy}")
                if not remedy and (name in asked or (table.exists() and is_current(table))):
                    self.reported.append(experiment)
        except BaseException:  # as when `is_current` has to wait for a checkpoint
            self._has_chosen = False
            raise
        return self.reported

    def missing_configs(self) -> dict[str, str]:
        """The experiments that this config cannot run, each with the remedy."""
        remedies = {name: one.obstacle() for name, one in self.experiments.items()}
        return {name: remedy for name, remedy in remedies.items() if remedy}

    def unreported_files(self, reported: list[Experiment]) -> list[Path]:
        others = [one for one in self.experiments.values() if one not in reported]
        return [file for one in others for file in one.tables() + one.charts()]

    def used_tasks(self, experiments: Iterable[Experiment]) -> list[str]:
        used = set(self.ranked_tasks()).union(*(one.tasks() for one in experiments))
        return [name for name in self.config.tasks if name in used]

    def ranked_mosaics(self, task: str) -> list[Path]:
        """The task's shards. The last one's notes count all the rows that the ranking used."""
        return self.mosaics(task, MAIN_DESIGN, self.task(task).mosaics)

    def ranked_attributions(self) -> list[Path]:
        return [shard for arm in self.ranking for shard in self.attributions(arm.key)]

    def ranked_scores(self) -> list[Path]:
        return [arm.file for arm in self.ranking]

    def report_inputs(self, reported: list[Experiment]) -> dict[str, list[Path]]:
        """What `run.json`, the verdict and the report are made from, beside the tables."""
        tasks = self.used_tasks(reported)
        return {
            "rows": [self.results / "tasks" / task / "rows.parquet" for task in tasks],
            "models": list(map(self.model_file, tasks)),
            "mosaics": [self.ranked_mosaics(task)[-1] for task in self.ranked_tasks()],
            "shards": self.ranked_shards(),
            "checks": [one.tables()[0] for one in reported if one.check_name],
            "files": [*self.ranked_scores(), *(file for one in reported for file in one.files())],
        }

    def report_settings(self, reported: list[Experiment]) -> dict[str, Any]:
        return {
            "config": self.config,
            "arms": self.ranking,
            "failures": self.failures,
            "experiments": [one.name for one in reported],
            "needs": self.missing_configs(),
        }

    def removals(self) -> list[Path]:
        """The model's outputs for the word test, on every ranked mosaic."""
        return [
            shard
            for task in self.ranked_tasks()
            for shard in self.shards(self.results / "removals" / task, self.task(task).mosaics)
        ]

    def ranked_shards(self) -> list[Path]:
        mosaics = map(self.ranked_mosaics, self.ranked_tasks())
        return list(itertools.chain(*mosaics, self.ranked_attributions()))

    def attributed_mosaics(self, task: str, design: str, variant: str) -> dict[str, list[Path]]:
        key = f"{task}/{design}/{variant}"
        mosaics = self.mosaics(task, design, self.mosaic_count(key))
        return {"attributions": self.attributions(key), "mosaics": mosaics}

    def pool_blocks(
        self, task: str, design: str, mosaics: int, finished: Callable[[Path], Path]
    ) -> list[Path]:
        """The fewest blocks of rows that settle the first mosaics. `finished` waits for a file."""
        folder = self.results / "pools" / task / design
        counts = (read_json(finished(folder / f"{index}.json")) for index in itertools.count())
        needed = blocks_needed(counts, self.layout(task, design), self.config.seed, mosaics)
        return [folder / f"{index}.parquet" for index in range(needed)]

    def prediction_settings(self, name: str, block_rows: int) -> dict[str, Any]:
        settings = self.task(name)
        return settings.task.block_settings(settings, self.config.seed, block_rows)

    def length_reference(self, task: str, design: str) -> list[Path]:
        """The pool whose lengths a design imitates, if it does."""
        other = self.layout(task, design).lengths_of
        return [self.results / "pools" / other / MAIN_DESIGN / "0.parquet"] if other else []

    def lexicon_rows(self, task: str) -> Path:
        """The first block of predictions, if it is large enough to hold the lexicon's rows."""
        if (
            self.config.block_rows >= self.config.lexicon_rows
            or not self.task(task).task.counts_rows
        ):
            return self.results / "predictions" / task / "0.parquet"
        return self.results / "tasks" / task / "lexicon_rows.parquet"

    def training(self, task: str) -> Training:
        if (training := self.task(task).fine_tune) is None:
            raise TextFocusError(f"tasks.{task} has no `fine_tune`. Add it.")
        return training

    def data_settings(self, source: DataSource) -> dict[str, Any]:
        config = self.config
        shared = {"mirror": config.mirror, "seed": config.seed, "block_rows": config.block_rows}
        return {"source": source, **shared}

    def probes(self, task: str, model_file: Path) -> list[Path]:
        """A model that the run trained has none, since its files are among the results."""
        return [] if self.task(task).fine_tune else [probes_file(model_file)]

    def method_sources(self, variant: str) -> list[Path]:
        return self.sources.of_method(self.variant(variant).model_dump())

    def method_version(self, method: str) -> dict[str, int]:
        entry = METHODS.get(method)
        return {"method": entry.version} if entry else {}

    def passes(self, variant: str, mosaics: int) -> int:
        """A shard's rough cost. The costliest start first, so that none runs alone at the end."""
        entry = METHODS.get(self.variant(variant).method)
        return mosaics * (entry.passes if entry else 1)

    def migration(self) -> list[Path]:
        """In a folder that was made without records, the file that marks its migration."""
        marker, run = self.results / RECORDS / "migrated.json", self.results / "run.json"
        is_due = run.exists() and not marker.exists() and not read_record(self.results, run)
        return [marker] if is_due else []
