from textfocus import __version__
from textfocus.audits import options as audit_options
from textfocus.pipeline import audit_jobs

AUDIT = audit_jobs.AuditJobs(PLAN)
COMPARED_FILE = AUDIT.folder / audit_jobs.COMPARED_FILE
MEASUREMENTS = [AUDIT.folder / f"{name}.parquet" for name in audit_options.MEASUREMENTS]


def audit_job(step, settings=lambda: {}, sources=lambda: [], version=lambda: {}, **more):
    """A step without a version of its own takes seconds, and each release makes it anew."""
    stage = {"stage": audit_options.VERSIONS.get(step.rpartition(".")[2], __version__)}
    return job(
        f"pipeline.steps.{step}",
        lambda _: settings(),
        lambda _: sources(),
        lambda _: stage | version(),
        **more,
    )


def audited_model(_):
    try:
        return AUDIT.model_file()
    except TextFocusError as error:
        stop(error)


def verdict_of_this_run():
    """Where one command asks for both, the audit waits for the verdict."""
    is_asked_for = "all" in workflow.dag_settings.targets and not AUDIT.settings.method
    return [RESULTS / "verdict.json"] if is_asked_for else []
