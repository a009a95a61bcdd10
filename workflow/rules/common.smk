import sys
from functools import cache
from pathlib import Path

import snakemake

# In a checkout the library lies under the Snakefile. In a wheel it lies around it.
ROOT = Path(workflow.basedir)
IN_CHECKOUT = (ROOT / "workflow" / "textfocus").is_dir()
sys.path.insert(0, str(ROOT / "workflow" if IN_CHECKOUT else ROOT.parents[1]))

from textfocus.core.errors import TextFocusError
from textfocus.pipeline import LIBRARY
from textfocus.pipeline.config import NAME_PATTERN, load_config
from textfocus.pipeline.jobs import RECORDS, Job
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.schedule import is_current, schedule_by_records
from textfocus.pipeline.supervisor import FAILURES, Supervisor, earlier_failures
from textfocus.pipeline.versions import STAGE_VERSIONS
from textfocus.ranking.tasks import Hardware, files_of_model
from textfocus.report.commands import Invocation


def stop(cause):
    """One line, where Snakemake would print a traceback."""
    sys.exit(f"Error in the config: {cause}")


try:
    CONFIG = load_config(config)
    PLAN = Plan(CONFIG, earlier_failures())
    schedule_by_records()
except TextFocusError as error:
    stop(error)

SUPERVISOR = Supervisor(workflow, PLAN)
RESULTS = PLAN.results
ENVIRONMENT = str(ROOT / "envs" / f"{CONFIG.environment}.yaml")
GPUS = int(CONFIG.environment == "gpu")
HARDWARE = Hardware(**CONFIG.model_dump(include=set(Hardware.model_fields)))
MIGRATION = PLAN.migration()

USE_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
PRELUDE = PLAN.shell_prelude("python" if USE_CONDA else sys.executable, not workflow.remote_exec)
shell.prefix("{PRELUDE}")
RUN_STEP = "step {log:q} {threads} <<< {params.job:q}"

# Cluster jobs parse the Snakefile again, and must leave out the same methods.
if PLAN.failures:

    envvars:
        FAILURES,


# A limit on GPUs holds for this machine, not for a cluster.
resource_scopes:
    gpu="local",


wildcard_constraints:
    task=NAME_PATTERN,
    design=NAME_PATTERN,
    variant=r"[A-Za-z0-9][\w.+-]*",  # an experiment's variants have a dot, unlike a config's
    block=r"\d+",
    start=r"\d+",
    stop=r"\d+",


def job(step, settings=lambda _: {}, sources=lambda _: [], version=lambda _: {}):
    """A rule's one param: its job's description, for the function `step` of the library.

    `settings` gives the step's other arguments, `sources` the user's files that it reads, and
    `version` what it has beside its entry in STAGE_VERSIONS. Each takes the wildcards.
    """
    function = step.rpartition(".")[2]
    stage = {"stage": STAGE_VERSIONS[function]} if function in STAGE_VERSIONS else {}

    def describe(wildcards, input, output):
        return Job(
            step=step,
            version=stage | version(wildcards),
            results=RESULTS,
            inputs={name: files for name, files in input.items() if name != "after"},
            outputs=dict(output.items()),
            wildcards=dict(wildcards.items()),
            settings=settings(wildcards),
            sources=sources(wildcards),
            hardware=HARDWARE,
        )

    return describe


def version_of(experiment):
    return lambda _: {"experiment": PLAN.experiments[experiment].version}


@cache
def reported_experiments():
    """Only once the job graph is built are the targets known, and all rules."""
    is_finished = lambda table: is_current(workflow.rules, RESULTS, table, set())
    try:
        return PLAN.choose_experiments(workflow.dag_settings.targets, is_finished)
    except TextFocusError as error:
        stop(error)


def experiment_inputs(experiment):
    def inputs(_):
        if remedy := experiment.obstacle():
            stop(f"for {experiment.name}, {remedy}")
        reported_experiments()  # which `claims` draws on
        return experiment.inputs()

    return unpack(inputs)


def experiment_outputs(experiment):
    category, folder = experiment.category, LIBRARY / "experiments" / experiment.name
    tables = {file.stem: table_file(file.stem, category, folder) for file in experiment.tables()}
    chart = {"chart": chart_files(experiment.name, category, folder)}
    return tables | (chart if experiment.has_chart else {})


def experiment_target(experiment):
    """Nothing, if the experiment is left out because its methods have failed."""
    files = experiment.tables() + experiment.charts()
    return lambda _: files if experiment in reported_experiments() else []


def experiment_job(experiment):
    step = f"experiments.{experiment.name}.analysis.tabulate"
    return job(step, lambda _: experiment.arguments(), version=version_of(experiment.name))


def model_file(wildcards):
    return PLAN.model_file(wildcards.task)


def layout_of(wildcards):
    return PLAN.layout(wildcards.task, wildcards.design)


def prediction_settings(wildcards, block_rows):
    task = PLAN.task(wildcards.task)
    settings = {"labels": task.labels, "block_rows": block_rows, "single": task.design.size == 1}
    return settings | ({"questions": task.questions, "seed": CONFIG.seed} if task.questions else {})


def first_mosaics(wildcards):
    return PLAN.mosaics(wildcards.task, wildcards.design, int(wildcards.stop))


def attributed_mosaics(wildcards):
    key = f"{wildcards.task}/{wildcards.design}/{wildcards.variant}"
    mosaics = PLAN.mosaics(wildcards.task, wildcards.design, PLAN.mosaic_count(key))
    return {"attributions": PLAN.attributions(key), "mosaics": mosaics}


def pool_blocks(wildcards):
    names = {"task": wildcards.task, "design": wildcards.design}
    filtered = lambda block: checkpoints.filter_rows.get(block=block, **names)
    return PLAN.pool_blocks(layout_of(wildcards), int(wildcards.stop), filtered)


def fetch_data_job(source_of, more=lambda task: {}):
    shared = {"mirror": CONFIG.mirror, "seed": CONFIG.seed, "block_rows": CONFIG.block_rows}
    return job(
        "pipeline.steps.fetch_data.fetch_data",
        lambda wildcards: {"source": source_of(wildcards.task), **shared, **more(wildcards.task)},
        sources=lambda wildcards: PLAN.data_sources(source_of(wildcards.task)),
    )


def fetch_model_job(settings_of):
    """`settings_of` gives what names the model: a task's settings, or an experiment's."""

    def arguments(wildcards):
        settings = settings_of(wildcards)
        return {
            "name": settings.model,
            "source": PLAN.mirrored(settings.model),
            "revision": getattr(settings, "revision", None),
            "trust_remote_code": getattr(settings, "trust_remote_code", False),
            **getattr(settings, "prompt", {}),
        }

    sources = lambda wildcards: files_of_model(arguments(wildcards)["source"])
    return job("pipeline.steps.fetch_model.fetch_model", arguments, sources)


def doubling(amount):
    """A resource that doubles with each retry."""
    return lambda _, attempt: amount * 2 ** (attempt - 1)


# For the rules that load no model. Each takes one thread, on the submitting machine.
LIGHT = {"mem_mb": doubling(2000), "runtime": doubling(30)}


def threads_for_timing():
    """All of this machine's, so that no other job runs beside one that is timed."""
    return workflow.cores if workflow.local_exec else CONFIG.threads


def chart_files(name, category, captions=ROOT / "workflow" / "captions"):
    """A chart's SVG, which Snakemake's own report shows too, and its PNG."""
    caption = str(captions / f"{name}.rst")
    svg = report(str(RESULTS / f"charts/{name}.svg"), caption, category, labels={"chart": name})
    return [svg, RESULTS / f"charts/{name}.png"]


def table_file(name, category, captions=ROOT / "workflow" / "captions"):
    caption = str(captions / f"{name}.rst")
    return report(str(RESULTS / f"tables/{name}.csv"), caption, category, labels={"table": name})
