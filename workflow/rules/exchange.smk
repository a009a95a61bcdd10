rule export_task:
    input:
        reads(
            "export_task",
            mosaics=lambda wildcards: PLAN.ranked_mosaics(wildcards.task),
        ),
    output:
        export=RESULTS / "exports/{task}.parquet",
    log:
        RESULTS / "logs/export_task/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.mosaics.export_task",
            lambda wildcards: {"count": PLAN.task(wildcards.task).mosaics},
        ),
    shell:
        RUN_STEP


rule export_mosaics:
    input:
        expand(rules.export_task.output, task=PLAN.ranked_tasks()),


rule import_attributions:
    input:
        reads(
            "import_attributions",
            mosaics=first_mosaics,
        ),
    output:
        attributions=RESULTS / "attributions/{task}/{design}/{variant}/imported-{stop}.parquet",
    log:
        RESULTS / "logs/import_attributions/{task}/{design}/{variant}/{stop}.log",
    retries: METHOD_RETRIES
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.mosaics.import_attributions",
            lambda wildcards: {"file": PLAN.variant(wildcards.variant).file},
            sources=lambda wildcards: [PLAN.sources.locate(PLAN.variant(wildcards.variant).file)],
            arm=arm_key,
        ),
    shell:
        RUN_STEP
