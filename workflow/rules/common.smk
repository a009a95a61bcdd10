import sys
from pathlib import Path

import snakemake

# In a checkout the library lies under the Snakefile. In a wheel it lies around it.
ROOT = Path(workflow.basedir)
IN_CHECKOUT = (ROOT / "workflow" / "textfocus").is_dir()
sys.path.insert(0, str(ROOT / "workflow" if IN_CHECKOUT else ROOT.parents[1]))

from textfocus.pipeline.config import NAME_PATTERN, load_config
from textfocus.core.errors import TextFocusError
from textfocus.experiments.registry import BEYOND_THE_PAPERS, EXPERIMENTS
from textfocus.core.locking import lock
from textfocus.pipeline.planning.commands import as_json, fingerprint, shell_prelude
from textfocus.pipeline.planning.plan import Plan
from textfocus.pipeline.planning.runs import Run
from textfocus.pipeline.planning.sources import code_hash
from textfocus.experiments.studies.options import SHORTCUT_KINDS


def stop(cause):
    """One line, where Snakemake would print a traceback."""
    sys.exit(f"Error in the config: {cause}")


try:
    CONFIG = load_config(config)
    PLAN = Plan(CONFIG)
except TextFocusError as error:
    stop(error)

RESULTS = PLAN.results
ENVIRONMENT = str(ROOT / "envs" / f"{CONFIG.environment}.yaml")
EXPERIMENT_FILES = {}  # filled in by the rule file of each experiment
LOCKS = []  # open for as long as the run lives
GPUS = int(CONFIG.environment == "gpu")

USE_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
PYTHON = "python" if USE_CONDA else sys.executable
PRELUDE = shell_prelude(CONFIG, PYTHON, is_local=not workflow.remote_exec)
shell.prefix("{PRELUDE}")


# A limit on GPUs holds for this machine, not for a cluster.
resource_scopes:
    gpu="local",


wildcard_constraints:
    task=NAME_PATTERN,
    design=NAME_PATTERN,
    variant=r"[A-Za-z0-9][\w.+-]*",  # a study's variants have a dot, unlike a config's
    block=r"\d+",
    start=r"\d+",
    stop=r"\d+",


def attributed_mosaics(wildcards):
    run = Run(wildcards.task, wildcards.design, wildcards.variant)
    mosaics = PLAN.mosaics(run.task, run.design, 0, PLAN.mosaic_count(run))
    return {"attributions": PLAN.attributions(run), "mosaics": mosaics}


def single_text_files(wildcards):
    runs = PLAN.single_text_runs()[wildcards.task]
    mosaics = PLAN.mosaics(wildcards.task, runs[0].design, 0, max(map(PLAN.mosaic_count, runs)))
    return {"attributions": flatten(list(map(PLAN.attributions, runs))), "mosaics": mosaics}


def arms_of(study):
    # A function, since Snakemake would read the braces of JSON as wildcards.
    return lambda _: as_json(PLAN.arms(study))


def model_card(wildcards):
    return PLAN.model_card(wildcards.task)


def design_of(wildcards):
    return as_json(PLAN.design(wildcards.task, wildcards.design))


def min_accuracy_of(wildcards):
    """Only the first block is checked: a last one may hold just a few rows."""
    return as_json(PLAN.task(wildcards.task).min_accuracy if wildcards.block == "0" else 0)


def pool_blocks(wildcards):
    names = {"task": wildcards.task, "design": wildcards.design}
    return PLAN.pool_blocks(
        PLAN.design(wildcards.task, wildcards.design),
        int(wildcards.stop),
        lambda block: checkpoints.filter_rows.get(block=block, **names),
    )


def experiment_files(name):
    if remedy := PLAN.lacks(name):
        stop(f"for {name}, {remedy}")
    return EXPERIMENT_FILES[name]


def target_files(name):
    return lambda _: experiment_files(name)


def reported_experiments():
    return PLAN.experiments(workflow.dag_settings.targets)


def judged_experiments():
    return [name for name in reported_experiments() if name not in ("claims", *BEYOND_THE_PAPERS)]


def verdict_checks(_):
    checks = ("randomised_model", "premise", "second_opinions")
    return flatten([experiment_files(name) for name in reported_experiments() if name in checks])


def lock_results():
    try:
        LOCKS.append(lock(RESULTS, "workflow", remedy="another `results` folder"))
    except TextFocusError as error:
        sys.exit(f"Error: {error}")


def growing(amount):
    """A resource that doubles with each retry."""
    return lambda _, attempt: amount * 2 ** (attempt - 1)


# For the rules that load no model. Each takes one thread, on the submitting machine.
LIGHT = {"mem_mb": growing(2000), "runtime": growing(30)}


def alone():
    """The threads of a timed job: all of this machine's, so that no other job runs beside it."""
    return workflow.cores if workflow.local_exec else CONFIG.threads


def chart_files(name, category):
    """A chart's SVG, which Snakemake's own report shows too, and its PNG."""
    caption = str(ROOT / "workflow" / "captions" / f"{name}.rst")
    svg = report(str(RESULTS / f"charts/{name}.svg"), caption, category, labels={"chart": name})
    return [svg, RESULTS / f"charts/{name}.png"]


def table_file(name, category):
    caption = str(ROOT / "workflow" / "captions" / f"{name}.rst")
    return report(str(RESULTS / f"tables/{name}.csv"), caption, category, labels={"table": name})
