"""From a config to named variants, their files and the settings of their jobs."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from textfocus.core.errors import TextFocusError, unknown
from textfocus.core.files import read_json
from textfocus.data import BUNDLED_SAMPLE
from textfocus.experiments.registry import EXPERIMENTS
from textfocus.methods.options import ImportedSettings, MethodSettings
from textfocus.methods.own import source_of
from textfocus.methods.registry import CONTROLS, IMPORTED, METHODS, is_own
from textfocus.parsing import parser_kind
from textfocus.pipeline.config import Config, DataSource, Task, Training
from textfocus.pipeline.planning.commands import fingerprint
from textfocus.pipeline.planning.runs import MAIN_DESIGN, Run, ranked_counts
from textfocus.pipeline.planning.shards import shard_ranges
from textfocus.pipeline.planning.sources import code_hash
from textfocus.pipeline.planning.studies import REPEATED_DESIGN, StudyPlan
from textfocus.ranking.layout import Layout
from textfocus.ranking.sampling import blocks_needed


class Plan:
    def __init__(self, config: Config):
        self.config = config
        self.results = Path(config.results)
        self._studies = StudyPlan(config)
        sources = {f"{name}.data": task.data for name, task in config.tasks.items()} | {
            f"{name}.fine_tune.data": task.fine_tune.data
            for name, task in config.tasks.items()
            if task.fine_tune
        }
        for key, source in sources.items():
            if source.file and not source.dataset and not Path(source.file).exists():
                raise TextFocusError(
                    f"tasks.{key}: there is no file {source.file!r}. Check the path, or "
                    "name the `dataset` on the hub that holds it."
                )
        for name, method in config.methods.items():
            if isinstance(method, ImportedSettings) and not Path(method.file).is_file():
                raise TextFocusError(f"methods.{name}: there is no file {method.file!r}. Check it.")

    def task(self, name: str) -> Task:
        if name not in self.config.tasks:
            raise unknown("task", name, self.config.tasks)
        return self.config.tasks[name]

    def design(self, task: str, name: str) -> Layout:
        self.task(task)
        layouts = {key[1]: one for key, one in self._studies.layouts.items() if key[0] == task}
        if name not in layouts:
            raise unknown("design", name, layouts)
        return layouts[name]

    def length_reference(self, task: str, design: str) -> list[str]:
        other = self.design(task, design).lengths_of
        return [str(self.results / "pools" / other / MAIN_DESIGN / "0.parquet")] if other else []

    def variant(self, name: str) -> MethodSettings:
        if name not in self._studies.variants:
            raise unknown("method", name, self.config.methods)
        return self._studies.variants[name]

    def ranked_tasks(self) -> list[str]:
        return [name for name, task in self.config.tasks.items() if task.mosaics]

    def used_tasks(self, experiments: list[str]) -> list[str]:
        studied = {arm.run.task for name in experiments for arm in self._studies.arms.get(name, [])}
        if "phrase_evaluation" in experiments and self.config.grammar.sentiment_trees:
            studied.add(self.config.grammar.sentiment_trees.task)
        if "premise" in experiments:
            studied.update(self.premise_counts())
        return [
            name
            for name, task in self.config.tasks.items()
            if task.mosaics
            or name in studied
            or (task.explained_texts and "runtime" in experiments)
        ]

    def experiments(self, targets: Iterable[str]) -> list[str]:
        """Those in the report: named in the config or on the command line, or run before."""
        named = {*self.config.experiments, *targets}
        finished = {path.stem for path in self.results.glob("tables/*.csv")}
        return [
            name
            for name in EXPERIMENTS
            if name in named or (name in finished and not self.lacks(name))
        ]

    def lacks(self, experiment: str) -> str | None:
        """What the config must gain before this experiment can run."""
        grammar = self.config.grammar
        if experiment == "seeds" and not self.arms(experiment):
            return "rank a random method, such as lime, on a task of `studies.seeds`."
        if experiment == "shortcuts" and not self.shortcut_runs():
            return "rank a method that is not read from a file."
        if self._studies.arms.get(experiment) == [] or (
            experiment == "premise" and not self.premise_counts()
        ):
            return f"name at least one of the config's tasks under `studies.{experiment}`."
        if experiment == "phrase_evaluation":
            if grammar.sentiment_trees is None:
                return "set `grammar.sentiment_trees`. docs/grammarshap.md says where to get them."
            if not Path(grammar.sentiment_trees.file).is_file():
                return (
                    f"grammar.sentiment_trees: there is no file {grammar.sentiment_trees.file!r}."
                )
        if experiment == "runtime":
            if not any(task.explained_texts for task in self.config.tasks.values()):
                return "give at least one task some `explained_texts`."
            try:
                parser_kind(grammar.parser)
            except TextFocusError as error:
                return str(error)
        return None

    def ranking(self) -> list[Run]:
        return list(ranked_counts(self.config))

    def mosaic_count(self, run: Run) -> int:
        if run not in self._studies.counts:
            raise TextFocusError(f"neither the ranking nor a study has the run {'/'.join(run)}.")
        return self._studies.counts[run]

    def scores(self, run: Run) -> str:
        kind = "stability" if run.design == REPEATED_DESIGN else "scores"
        return f"{self.results.joinpath(kind, *run)}.parquet"

    def arms(self, study: str) -> list[dict[str, Any]]:
        """What a study's step needs to know of each arm. The ranking counts as a study."""
        if study == "ranking":
            arms = [{"run": run, "mosaics": self.mosaic_count(run)} for run in self.ranking()]
        else:
            arms = [arm._asdict() for arm in self._studies.arms.get(study, [])]
        runs: list[Any] = [arm.pop("run") for arm in arms]
        return [
            described
            | arm
            | {"file": self.scores(run), "randomised": self.variant(run.variant).randomise_model}
            for run, described, arm in zip(runs, self.describe(runs), arms, strict=True)
        ]

    def arm_files(self, study: str) -> list[str]:
        return list(dict.fromkeys(arm["file"] for arm in self.arms(study)))

    def attributions(self, run: Run) -> list[str]:
        folder = self.results.joinpath("attributions", *run)
        if run.variant in CONTROLS:
            return [str(folder / f"control-{self.mosaic_count(run)}.parquet")]
        if isinstance(self.variant(run.variant), ImportedSettings):
            return [str(folder / f"imported-{self.mosaic_count(run)}.parquet")]
        ranges = shard_ranges(self.mosaic_count(run), self.config.shard_size, folder)
        return [str(folder / f"{shard.start}-{shard.stop}.parquet") for shard in ranges]

    def mosaics(self, task: str, design: str, start: int, stop: int) -> list[str]:
        """The whole shards that hold these mosaics."""
        size = self.config.shard_size
        folder = self.results / "mosaics" / task / design
        firsts = range(start - start % size, stop, size)
        return [str(folder / f"{first}-{first + size}.parquet") for first in firsts]

    def ranked_mosaics(self) -> list[list[str]]:
        """Each task's shards. The last one's notes count all the rows that the ranking used."""
        tasks = self.ranked_tasks()
        return [self.mosaics(task, MAIN_DESIGN, 0, self.task(task).mosaics) for task in tasks]

    def ranked_shards(self) -> list[str]:
        attributions = map(self.attributions, self.ranking())
        return list(itertools.chain(*self.ranked_mosaics(), *attributions))

    def premise_counts(self) -> dict[str, int]:
        return dict(self._studies.tasks(self.config.studies.premise.mosaics))

    def single_text_runs(self) -> dict[str, list[Run]]:
        runs: dict[str, list[Run]] = {}
        for arm in self._studies.arms["second_opinions"]:
            runs.setdefault(arm.run.task, []).append(arm.run)
        return runs

    def shortcut_task(self) -> str:
        return self.config.studies.shortcuts.task or next(iter(self.config.tasks))

    def shortcut_runs(self) -> list[dict[str, Any]]:
        names = [name for name, entry in self.config.methods.items() if entry.method != IMPORTED]
        runs = self.describe([Run(self.shortcut_task(), MAIN_DESIGN, name) for name in names])
        model = f"{self.config.studies.shortcuts.model}, fine-tuned in this run"
        return [run | {"model": model} for run in runs]

    def pool_blocks(self, design: Layout, mosaics: int, block: Callable[[int], Any]) -> list[str]:
        """The fewest blocks of rows that settle the first mosaics. `block` is the checkpoint."""
        counts = (read_json(Path(block(index).output.counts)) for index in itertools.count())
        needed = blocks_needed(counts, design, self.config.seed, mosaics)
        return [block(index).output.pool for index in range(needed)]

    def data_path(self, source: DataSource) -> Path | None:
        """The data, if it is on this machine."""
        mirror = self.config.mirror
        if source.dataset is None:
            return Path(source.file or BUNDLED_SAMPLE)
        return None if mirror is None else Path(mirror, source.dataset, source.file or "")

    def training(self, task: str) -> Training:
        if (training := self.task(task).fine_tune) is None:
            raise TextFocusError(f"tasks.{task} has no `fine_tune`. Add it.")
        return training

    def model_card(self, task: str) -> str:
        name = "fine_tuned.json" if self.task(task).fine_tune else "model.json"
        return str(self.results / "tasks" / task / name)

    def model_name(self, task: str) -> str:
        settings = self.task(task)
        return f"{settings.model}, fine-tuned in this run" if settings.fine_tune else settings.model

    def model_source(self, task: str) -> str:
        return self.mirrored(self.task(task).model)

    def mirrored(self, name: str) -> str:
        """A model's name, or its folder in the mirror if the mirror has it."""
        mirror = self.config.mirror
        mirrored = Path(mirror or ".", name)
        return str(mirrored) if mirror and not Path(name).is_dir() and mirrored.is_dir() else name

    def method_hash(self, variant: str) -> str:
        settings = self.variant(variant)
        if is_own(settings.method):
            return f"{code_hash('steps.attribute')} {fingerprint(source_of(settings.method))}"
        code = code_hash("steps.attribute", f"methods.{METHODS[settings.method].module}")
        parser = fingerprint(getattr(settings, "parser", None))
        return f"{code} {parser}" if parser else code

    def describe(self, runs: list[Run]) -> list[dict[str, Any]]:
        """What tables say about each run."""
        return [
            {
                **run._asdict(),
                "model": self.model_name(run.task),
                "method": self.variant(run.variant).method,
                "baseline": getattr(self.variant(run.variant), "baseline", None),
            }
            for run in runs
        ]
