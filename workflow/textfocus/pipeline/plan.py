"""From a config to its experiments, and to the files and settings of each job."""

import itertools
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.core.files import read_json
from textfocus.core.locks import GPU_LOCKS, GPU_REQUIRED
from textfocus.data import BUNDLED_SAMPLE
from textfocus.experiments.base import Experiment
from textfocus.experiments.planner import Planner
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.methods.options import ImportedSettings
from textfocus.methods.own import local_modules
from textfocus.methods.registry import METHODS, is_own
from textfocus.pipeline import LIBRARY
from textfocus.pipeline.config import Config
from textfocus.pipeline.jobs import RECORDS, read_record
from textfocus.ranking.arms import MAIN_DESIGN
from textfocus.ranking.draws import blocks_needed
from textfocus.ranking.layout import Layout
from textfocus.ranking.tasks import DataSource, Training


class Plan(Planner):
    config: Config

    def __init__(self, config: Config, failures: Mapping[str, str] | None = None):
        super().__init__(config, failures)
        self.experiments = {name: kind(name, self) for name, kind in EXPERIMENTS.items()}
        for name, task in config.tasks.items():
            training = task.fine_tune and task.fine_tune.data
            for key, source in (("data", task.data), ("fine_tune.data", training)):
                if source and source.file and not source.dataset and not Path(source.file).exists():
                    raise TextFocusError(
                        f"tasks.{name}.{key}: there is no file {source.file!r}. Check the path, or "
                        "name the `dataset` on the hub that holds it."
                    )
        for name, method in config.methods.items():
            if isinstance(method, ImportedSettings) and not Path(method.file).is_file():
                raise TextFocusError(f"methods.{name}: there is no file {method.file!r}. Check it.")

    def choose_experiments(
        self, targets: Iterable[str], is_current: Callable[[Path], bool]
    ) -> list[Experiment]:
        """The report has those that are asked for, and earlier ones that need no job."""
        asked = {*self.config.experiments, *targets}
        for name, experiment in self.experiments.items():
            remedy = experiment.obstacle()
            if name in asked and remedy and not self.failures:
                raise TextFocusError(f"for {name}, {remedy}")
            if not remedy and (
                name in asked or is_current(self.results / "tables" / f"{name}.csv")
            ):
                self.reported.append(experiment)
        return self.reported

    def missing_configs(self) -> dict[str, str]:
        """The experiments that this config cannot run, each with the remedy."""
        remedies = {name: one.obstacle() for name, one in self.experiments.items()}
        return {name: remedy for name, remedy in remedies.items() if remedy}

    def unreported_files(self) -> list[Path]:
        others = [one for one in self.experiments.values() if one not in self.reported]
        return [file for one in others for file in one.tables() + one.charts()]

    def used_tasks(self, experiments: Iterable[Experiment]) -> list[str]:
        used = set(self.ranked_tasks()).union(*(one.tasks() for one in experiments))
        return [name for name in self.config.tasks if name in used]

    def ranked_mosaics(self, task: str) -> list[Path]:
        """The task's shards. The last one's notes count all the rows that the ranking used."""
        return self.mosaics(task, MAIN_DESIGN, self.task(task).mosaics)

    def ranked_attributions(self) -> list[Path]:
        return [shard for arm in self.ranking for shard in self.attributions(arm.key)]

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

    def pool_blocks(self, layout: Layout, mosaics: int, block: Callable[[int], Any]) -> list[str]:
        """The fewest blocks of rows that settle the first mosaics. `block` is the checkpoint."""
        counts = (read_json(Path(block(index).output.counts)) for index in itertools.count())
        needed = blocks_needed(counts, layout, self.config.seed, mosaics)
        return [block(index).output.pool for index in range(needed)]

    def length_reference(self, task: str, design: str) -> list[Path]:
        """The pool whose lengths a design imitates, if it does."""
        other = self.layout(task, design).lengths_of
        return [self.results / "pools" / other / MAIN_DESIGN / "0.parquet"] if other else []

    def lexicon_rows(self, task: str) -> Path:
        """The first block of predictions, if it is large enough to hold the lexicon's rows."""
        if self.config.block_rows >= self.config.lexicon_rows or self.task(task).questions:
            return self.results / "predictions" / task / "0.parquet"
        return self.results / "tasks" / task / "lexicon_rows.parquet"

    def training(self, task: str) -> Training:
        if (training := self.task(task).fine_tune) is None:
            raise TextFocusError(f"tasks.{task} has no `fine_tune`. Add it.")
        return training

    def data_sources(self, source: DataSource) -> list[Path]:
        """The data, if it is on this machine."""
        if source.dataset is None:
            return [Path(source.file or BUNDLED_SAMPLE)]
        mirror = self.config.mirror
        return [Path(mirror, source.dataset, source.file or "")] if mirror else []

    def mirrored(self, model: str) -> str:
        """A model's name, or its folder in the mirror if the mirror has it."""
        folder = Path(self.config.mirror or ".", model)
        is_mirrored = self.config.mirror and not Path(model).is_dir() and folder.is_dir()
        return str(folder) if is_mirrored else model

    def method_sources(self, variant: str) -> list[Path]:
        """The user's files behind a variant: its own code, or the parser that it names."""
        settings = self.variant(variant)
        if is_own(settings.method):
            return local_modules(settings.method)
        parser = getattr(settings, "parser", None)
        return [Path(parser).expanduser()] if parser and Path(parser).expanduser().exists() else []

    def method_version(self, method: str) -> dict[str, int]:
        entry = METHODS.get(method)
        return {"method": entry.version} if entry else {}

    def migration(self) -> list[Path]:
        """In a folder that was made without records, the file that marks its migration."""
        marker, run = self.results / RECORDS / "migrated.json", self.results / "run.json"
        is_due = run.exists() and not marker.exists() and not read_record(self.results, run)
        return [marker] if is_due else []

    def shell_prelude(self, python: str, is_local: bool) -> str:
        """Defines the shell function `step`, which every rule calls."""
        launch = shlex.join([python, "-P", str(LIBRARY / "pipeline" / "launch.py")])
        # On a cluster, the scheduler hands out the GPUs.
        locks = shlex.quote(str(self.results / "logs") if is_local else "")
        # Snakemake holds the other libraries to a job's threads, but does not know of polars.
        variables = f"POLARS_MAX_THREADS=$OMP_NUM_THREADS {GPU_LOCKS}={locks}"
        variables += f" {GPU_REQUIRED}={'yes' if self.config.environment == 'gpu' else ''}"
        return f'set -euo pipefail; export {variables}; step() {{ {launch} "$@"; }}; '
