"""From a config to named variants, their files and the settings of their jobs."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from textfocus.config import Config, DataSource, Design, Task, Training
from textfocus.data import BUNDLED_SAMPLE
from textfocus.errors import TextFocusError, unknown
from textfocus.experiments import EXPERIMENTS
from textfocus.files import read_json
from textfocus.methods.options import ImportedSettings, MethodSettings
from textfocus.methods.own import source_of
from textfocus.methods.registry import METHODS, is_own
from textfocus.planning.commands import fingerprint
from textfocus.planning.shards import shard_ranges
from textfocus.planning.sources import code_hash
from textfocus.sampling import has_enough

MAIN_DESIGN = "main"


class Run(NamedTuple):
    """One method with its settings, on the mosaics of one design, for one task."""

    task: str
    design: str
    variant: str


class Plan:
    def __init__(self, config: Config):
        self.config = config
        self.results = Path(config.results)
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

    def design(self, task: str, name: str) -> Design:
        if name != MAIN_DESIGN:
            raise unknown("design", name, [MAIN_DESIGN])
        return self.task(task).design

    def variant(self, name: str) -> MethodSettings:
        if name not in self.config.methods:
            raise unknown("method", name, self.config.methods)
        return self.config.methods[name]

    def ranked_tasks(self) -> list[str]:
        return [name for name, task in self.config.tasks.items() if task.mosaics]

    def used_tasks(self, experiments: list[str]) -> list[str]:
        return [
            name
            for name, task in self.config.tasks.items()
            if task.mosaics or (task.explained_texts and "runtime" in experiments)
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
            if grammar.parser not in ("spacy", "benepar") and not Path(grammar.parser).exists():
                error = unknown("parser", grammar.parser, ["spacy", "benepar"])
                return f"{error} Or give the path of a benepar folder or a file of trees."
        return None

    def ranking(self) -> list[Run]:
        pairs = itertools.product(self.ranked_tasks(), self.config.methods)
        return [Run(task, MAIN_DESIGN, variant) for task, variant in pairs]

    def mosaic_count(self, run: Run) -> int:
        count, prefix = self.task(run.task).mosaics, self.variant(run.variant).mosaics
        return min(count, (prefix.get(run.task) if isinstance(prefix, dict) else prefix) or count)

    def scores(self, run: Run) -> str:
        return f"{self.results.joinpath('scores', *run)}.parquet"

    def attributions(self, run: Run) -> list[str]:
        folder = self.results.joinpath("attributions", *run)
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

    def last_mosaics(self) -> list[str]:
        """Each task's last shard, whose notes count all the rows that the ranking used."""
        counts: dict[str, int] = {}
        for run in self.ranking():
            counts[run.task] = max(counts.get(run.task, 0), self.mosaic_count(run))
        return [self.mosaics(task, MAIN_DESIGN, 0, count)[-1] for task, count in counts.items()]

    def example_files(self) -> list[str]:
        """The first shards, from which the report takes its examples."""
        mosaics = [self.mosaics(task, MAIN_DESIGN, 0, 1)[0] for task in self.ranked_tasks()]
        return mosaics + [self.attributions(run)[0] for run in self.ranking()]

    def pool_blocks(self, design: Design, mosaics: int, block: Callable[[int], Any]) -> list[str]:
        """The fewest blocks of rows that settle the first mosaics. `block` is the checkpoint."""
        pools: list[str] = []
        sizes: dict[int, int] = {}
        for index in itertools.count():
            output = block(index).output
            counts = read_json(Path(output.counts))
            pools.append(output.pool)
            sizes = {label: sizes.get(label, 0) + n for label, n in enumerate(counts["kept"])}
            unread = dict(enumerate(counts["unread"]))
            if has_enough(sizes, unread, design.size, self.config.seed, mosaics):
                break
        return pools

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
        """The model's name, or its folder in the mirror if the mirror has it."""
        name, mirror = self.task(task).model, self.config.mirror
        mirrored = Path(mirror or ".", name)
        return str(mirrored) if mirror and not Path(name).is_dir() and mirrored.is_dir() else name

    def method_hash(self, variant: str) -> str:
        method = self.variant(variant).method
        if is_own(method):
            return f"{code_hash('steps.attribute')} {fingerprint(source_of(method))}"
        return code_hash("steps.attribute", f"methods.{METHODS[method].module}")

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
