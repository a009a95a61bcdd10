"""The studies as further designs and variants, for the same rules that make the ranking."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from textfocus.core.errors import unknown
from textfocus.core.settings import Counts
from textfocus.methods.options import BaselineSettings, ImportedSettings, MethodSettings
from textfocus.methods.registry import CONTROLS, IMPORTED, METHODS
from textfocus.pipeline.config import Config, method_settings
from textfocus.pipeline.planning.runs import MAIN_DESIGN, Run, ranked_counts
from textfocus.ranking.layout import Layout

REPEATED_DESIGN, SINGLE_DESIGN = "repeated", "single"


class Arm(NamedTuple):
    """The first mosaics of a run, in a study. A group's first arm is its reference."""

    run: Run
    mosaics: int
    group: str
    setting: str
    paired: bool  # whether its mosaic k has the texts of the reference's mosaic k


class StudyPlan:
    def __init__(self, config: Config):
        self._config, self._studies = config, config.studies
        self._ranked = ranked_counts(config)
        self.variants: dict[str, MethodSettings] = dict(config.methods)
        self.variants |= {name: MethodSettings(method=name) for name in CONTROLS}
        self.layouts = {
            (name, MAIN_DESIGN): Layout(**task.design.model_dump())
            for name, task in config.tasks.items()
        }
        self._checked = self._checked_variant()
        self.arms = {
            "baselines": list(self._baselines()),
            "randomised_model": list(self._randomised_model()),
            "wrong_labels": list(self._wrong_labels()),
            "stability": list(self._stability()),
            "order": list(self._order()),
            "completeness": list(self._completeness()),
            "sensitivity": [*self._splits(), *self._method_choices()],
            "seeds": list(self._seeds()),
            "second_opinions": list(self._second_opinions()),
        }
        self.counts = dict(self._ranked)
        for arm in itertools.chain(*self.arms.values()):
            self.counts[arm.run] = max(arm.mosaics, self.counts.get(arm.run, 0))

    def _baselines(self) -> Iterator[Arm]:
        study = self._studies.baselines
        for task, count in self.tasks(study.mosaics):
            for method, token in itertools.product(study.methods, study.tokens):
                run = self._run(task, count, self._variant_of(method), baseline=token)
                yield Arm(run, count, METHODS[method].title, token.upper(), True)

    def _randomised_model(self) -> Iterator[Arm]:
        study = self._studies.randomised_model
        others = study.other_methods
        for task, checked_count in self.tasks(study.mosaics):
            counts = {self._checked: checked_count}
            for variant, most in self._runnable(task).items():
                wanted = others.get(variant, 0) if isinstance(others, dict) else others
                if wanted and not self.variants[variant].randomise_model:
                    counts.setdefault(variant, min(wanted, most))
            for variant, count in counts.items():
                for setting, randomise in (("trained", False), ("randomised", True)):
                    run = self._run(task, count, variant, randomise_model=randomise)
                    yield Arm(run, count, self._title(variant), setting, True)

    def _seeds(self) -> Iterator[Arm]:
        study = self._studies.seeds
        for task, wanted in self.tasks(study.mosaics):
            for variant, most in self._runnable(task).items():
                settings, count = self.variants[variant], min(wanted, most)
                if settings.method in METHODS and METHODS[settings.method].is_random:
                    for repeat in range(settings.repeat, settings.repeat + study.count):
                        run = self._run(task, count, variant, repeat=repeat)
                        yield Arm(run, count, variant, str(repeat), True)

    def _second_opinions(self) -> Iterator[Arm]:
        for task, texts in self.tasks(self._studies.second_opinions.texts):
            design = self._design(task, SINGLE_DESIGN, size=2, repeats=[(1, "sep")])
            for variant, most in (self._runnable(task) | dict.fromkeys(CONTROLS, texts)).items():
                yield Arm(Run(task, design, variant), min(texts, most), "", "", True)

    def _wrong_labels(self) -> Iterator[Arm]:
        for task, count in self.tasks(self._studies.wrong_labels.mosaics):
            for pool in ("correct", "wrong"):
                run = self._run(task, count, self._checked, self._design(task, pool, pool=pool))
                yield Arm(run, count, "Predictions", pool, False)

    def _stability(self) -> Iterator[Arm]:
        study = self._studies.stability
        repeats = list(itertools.product(sorted(study.sizes), study.separators))
        changes = {"size": max(study.sizes), "separator": "sep", "repeats": repeats}
        for task, texts in self.tasks(study.texts):
            design = self._design(task, REPEATED_DESIGN, **changes)
            yield Arm(Run(task, design, self._checked), texts * len(repeats), "", "", True)

    def _order(self) -> Iterator[Arm]:
        for task, count in self.tasks(self._studies.order.mosaics):
            for setting, reverse in (("as drawn", False), ("reversed", True)):
                design = self._design(task, "reversed", reverse=reverse)
                run = self._run(task, count, self._checked, design)
                yield Arm(run, count, "Order of the texts", setting, True)

    def _completeness(self) -> Iterator[Arm]:
        for run, count in self._ranked.items():
            if isinstance(self.variants[run.variant], BaselineSettings):
                yield Arm(run, count, "Ranking", run.variant, True)
        variant = self._variant_of("integrated_gradients")
        for task, count in self.tasks(self._studies.completeness.captum_mosaics):
            for name in ("adaptive", "captum"):
                run = self._run(task, count, variant, implementation=name)
                yield Arm(run, count, "Implementation", name, True)

    def _splits(self) -> Iterator[Arm]:
        study = self._studies.sensitivity
        for task, training in study.training_tasks.items():
            if {task, training} <= set(self._config.tasks):
                matched = self._design(training, f"lengths-of-{task}", lengths_of=task)
                for setting, name, design in (
                    ("held out", task, MAIN_DESIGN),
                    ("training", training, MAIN_DESIGN),
                    ("training, matched for length", training, matched),
                ):
                    run = self._run(name, study.split_mosaics, self._checked, design)
                    yield Arm(run, study.split_mosaics, "Split", setting, False)

    def _method_choices(self) -> Iterator[Arm]:
        study = self._studies.sensitivity
        for task, count in self.tasks(study.mosaics):
            for group, method, key, values in (
                ("LIME's lasso", "lime", "lasso", study.lasso),
                ("GradientSHAP's noise", "gradient_shap", "noise", study.noise),
                ("GradientSHAP's samples", "gradient_shap", "max_samples", study.samples),
            ):
                variant = self._variant_of(method)
                usual = getattr(self.variants[variant], key)
                for value in dict.fromkeys([usual, *values] if values else []):
                    run = self._run(task, count, variant, **{key: value})
                    yield Arm(run, count, group, f"{value:g}", True)

    def tasks(self, counts: Counts) -> list[tuple[str, int]]:
        tasks = self._config.tasks
        if isinstance(counts, dict):
            return [(name, counts[name]) for name in tasks if name in counts]
        return [(name, counts) for name, task in tasks.items() if task.mosaics]

    def _runnable(self, task: str) -> dict[str, int]:
        """The task's ranked methods that we can run on other input, with their mosaics."""
        return {
            run.variant: count
            for run, count in self._ranked.items()
            if run.task == task and self.variants[run.variant].method not in (IMPORTED, *CONTROLS)
        }

    def _title(self, variant: str) -> str:
        method = self.variants[variant].method
        return METHODS[method].title if variant.partition(".")[0] == method else variant

    def _checked_variant(self) -> str:
        name, entries = self._studies.method, self._config.methods
        runnable = [key for key in entries if not isinstance(entries[key], ImportedSettings)]
        if name in runnable:
            return name
        if name not in METHODS:
            raise unknown("method in studies.method", name, {*runnable, *METHODS})
        return self._variant_of(name)

    def _variant_of(self, method: str) -> str:
        """The config's first entry for this method, or else the method's defaults."""
        for name, settings in self._config.methods.items():
            if settings.method == method and not settings.randomise_model:
                return name
        name = f"{method}.default" if method in self._config.methods else method
        self.variants[name] = method_settings(method, {})
        return name

    def _design(self, task: str, name: str, **changes: Any) -> str:
        main = self.layouts[task, MAIN_DESIGN]
        if (layout := main.model_copy(update=changes)) == main:
            return MAIN_DESIGN
        self.layouts[task, name] = layout
        return name

    def _run(
        self, task: str, count: int, variant: str, design: str = MAIN_DESIGN, **changes: Any
    ) -> Run:
        """The ranking's own run serves, if it has these settings and enough mosaics."""
        usual = self.variants[variant]
        changes = {key: value for key, value in changes.items() if getattr(usual, key) != value}
        name = variant + "".join(f".{key}-{value}".lower() for key, value in changes.items())
        if self._ranked.get(Run(task, design, name), count) < count:
            name += ".more"
        self.variants[name] = usual.model_copy(update=changes)
        return Run(task, design, name)
