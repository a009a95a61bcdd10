import sys
from pathlib import Path

import snakemake

# In a checkout the library lies under the Snakefile. In a wheel it lies around it.
ROOT = Path(workflow.basedir)
IN_CHECKOUT = (ROOT / "workflow" / "textfocus").is_dir()
sys.path.insert(0, str(ROOT / "workflow" if IN_CHECKOUT else ROOT.parents[1]))

from textfocus.core.errors import TextFocusError
from textfocus.core.locks import end_with_owner
from textfocus.pipeline.behaviour import probes_file
from textfocus.pipeline.config import NAME_PATTERN, load_config
from textfocus.pipeline.environment import JobEnvironment
from textfocus.pipeline.handlers import Handlers
from textfocus.pipeline.job_graph import NUMBERS, JobGraph, Work
from textfocus.pipeline.jobs import RECORDS
from textfocus.pipeline.plan import Plan
from textfocus.pipeline.run_state import MOST_ATTEMPTS, RUN_FOLDER, RunState
from textfocus.pipeline.versions import stage_version
from textfocus.report.commands import Invocation

end_with_owner()


def stop(cause):
    """One line, where Snakemake would print a traceback."""
    sys.exit(f"Error in the config: {cause}")


try:
    CONFIG = load_config(config)
    PLAN = Plan(CONFIG)
except TextFocusError as error:
    stop(error)

RESULTS = PLAN.results
STATE = RunState.create() if workflow.is_main_process else RunState.of_environment()
GRAPH = JobGraph(workflow, rules, checkpoints, STATE, RESULTS)
reads = GRAPH.reads

USE_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
ENVIRONMENT = str(ROOT / "envs" / f"{CONFIG.environment}.yaml")
JOBS = JobEnvironment(CONFIG, STATE, Path(ENVIRONMENT) if USE_CONDA else None)
PRELUDE = JOBS.shell_prelude(is_local=workflow.is_main_process)
shell.prefix("{PRELUDE}")
RUN_STEP = "step {log:q} {threads} {resources.attempt} <<< {params.job:q}"


envvars:
    RUN_FOLDER,


# A limit on GPUs holds for this machine, not for a cluster.
resource_scopes:
    gpu="local",


wildcard_constraints:
    **NUMBERS,
    task=NAME_PATTERN,
    design=NAME_PATTERN,
    variant=r"[A-Za-z0-9][\w.+-]*",  # an experiment's variants have a dot, unlike a config's


def job(
    step,
    settings=lambda _: {},
    sources=lambda _: [],
    version=lambda _: {},
    arm=lambda _: None,
    is_left_out=lambda _: False,
    **more,
):
    """A rule's one param: its job calls `step`, a function of the library.

    `settings` gives its other arguments, `sources` the user's files that it reads, `version`
    what the job has beside its stage's, `arm` the key of a method that may fail, and `is_left_out`
    whether a failure leaves it nothing to do. Each takes the wildcards.
    `more` are the other fields of `Work`.
    """

    def describe(wildcards, inputs, outputs):
        return JOBS.job(
            step=step,
            version=stage_version(step) | version(wildcards),
            inputs=inputs,
            outputs=outputs,
            wildcards=vars(wildcards),
            settings=settings(wildcards),
            sources=sources(wildcards),
            arm=arm(wildcards),
            is_left_out=is_left_out(wildcards),
        )

    return Work(GRAPH, describe, **more)


def surviving():
    """The plan without the methods that have failed so far. A job is described as it starts."""
    return PLAN.without(STATE.failed_methods())


def reported_experiments():
    """Only once the job graph is built are the targets known, and all rules."""
    try:
        return surviving().choose_experiments(workflow.dag_settings.targets, GRAPH.is_current)
    except TextFocusError as error:
        stop(error)


def model_file(wildcards):
    return PLAN.model_file(wildcards.task)


def model_probes(wildcards):
    """A task's first jobs with its model wait for these, and so all the later ones do."""
    return PLAN.probes(wildcards.task, model_file(wildcards))


def kind_sources(wildcards):
    return PLAN.task(wildcards.task).kind_sources


def first_mosaics(wildcards):
    return PLAN.mosaics(wildcards.task, wildcards.design, int(wildcards.stop))


def attributed_mosaics(wildcards):
    return PLAN.attributed_mosaics(wildcards.task, wildcards.design, wildcards.variant)


def arm_key(wildcards):
    """The shortcuts' planted rows stand in the place of a design."""
    return f"{wildcards.task}/{getattr(wildcards, 'design', 'shortcuts')}/{wildcards.variant}"


def fetch_data_job(data_of, more=lambda _: {}):
    return job(
        "pipeline.steps.fetch_data.fetch_data",
        lambda wildcards: PLAN.data_settings(data_of(wildcards)) | more(wildcards),
        lambda wildcards: PLAN.sources.of_data(data_of(wildcards)) + kind_sources(wildcards),
        recheck=lambda wildcards: PLAN.sources.data_may_change(data_of(wildcards)),
    )


def fetch_model_job(named_by):
    """`named_by` gives what names the model: a task's settings, or an experiment's."""
    return job(
        "pipeline.steps.fetch_model.fetch_model",
        lambda wildcards: PLAN.sources.model_settings(named_by(wildcards)),
        lambda wildcards: PLAN.sources.of_model(named_by(wildcards)),
        recheck=lambda wildcards: PLAN.sources.model_may_change(named_by(wildcards)),
    )


def probe_model_job(named_by, file_of, settings=lambda _: {}):
    return job(
        "pipeline.steps.probe_model.probe_model",
        settings,
        lambda wildcards: PLAN.sources.named_by_model(named_by(wildcards)),
        recheck=lambda wildcards: PLAN.sources.behaviour_may_change(
            named_by(wildcards), file_of(wildcards), JOBS.packages
        ),
    )


def version_of(experiment):
    return lambda _: {"experiment": PLAN.experiments[experiment].version}


def experiment_inputs(name):
    def inputs(_):
        if remedy := PLAN.experiments[name].obstacle():
            stop(f"for {name}, {remedy}")
        reported_experiments()  # which `claims` draws on
        return surviving().experiments[name].inputs()

    return inputs


def experiment_outputs(experiment):
    category, shows = experiment.category, experiment.__doc__
    tables = {file.stem: table_file(file.stem, category, shows) for file in experiment.tables()}
    chart = {"chart": chart_files(experiment.name, category, shows)}
    return tables | (chart if experiment.has_chart else {})


def experiment_job(name):
    """It is left out if it has lost its methods."""
    return job(
        PLAN.experiments[name].step,
        lambda _: surviving().experiments[name].arguments(),
        version=version_of(name),
        is_left_out=lambda _: bool(surviving().experiments[name].obstacle()),
    )


def threads_for_timing():
    """All of this machine's, so that no other job runs beside one that is timed."""
    return workflow.cores if workflow.local_exec else CONFIG.threads


def chart_files(name, category, shows=None):
    """A chart's SVG, which Snakemake's own report shows too, and its PNG."""
    return [reported(f"charts/{name}.svg", category, shows), RESULTS / f"charts/{name}.png"]


def table_file(name, category, shows=None):
    return reported(f"tables/{name}.csv", category, shows)


def reported(file, category, shows):
    """An output in Snakemake's own report. Unless `shows` describes it, it has a caption file."""
    caption = None if shows else str(ROOT / "workflow" / "captions" / f"{Path(file).stem}.rst")
    labels = {"file": file, "shows": shows} if shows else {"file": file}
    return report(str(RESULTS / file), caption, category, labels=labels)


HANDLERS = Handlers(workflow, GRAPH, STATE, RESULTS, surviving, reported_experiments)
LIGHT = JOBS.light_resources()
# The Snakemake within a cluster's job must not retry in place, where no more memory would come.
METHOD_RETRIES = MOST_ATTEMPTS - 1 if workflow.is_main_process else 0
