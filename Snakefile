import sys

from snakemake.utils import min_version

min_version("9.27")

if sys.platform == "win32":
    sys.exit("Error: the workflow needs Linux or macOS. On Windows, use WSL.")


# Snakemake would merge a config file into this one, and the sample's task would leak into it.
if not workflow.overwrite_configfiles:

    configfile: f"{workflow.basedir}/config/config.yaml"


report: "workflow/captions/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/fine_tune.smk"
include: "workflow/rules/mosaics.smk"
include: "workflow/rules/attribute.smk"
include: "workflow/rules/exchange.smk"
include: "workflow/rules/phrases.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/audit.smk"


# Not while parsing: each cluster job parses this file again.
onstart:
    HANDLERS.start()


onsuccess:
    HANDLERS.succeed()


onerror:
    HANDLERS.fail()


rule all:
    default_target: True
    input:
        rules.render_report.output.report,
