BENEPAR = RESULTS / "parsers/benepar_en3"


rule fetch_parser:
    input:
        reads("fetch_parser"),
    output:
        folder=directory(BENEPAR),
    log:
        RESULTS / "logs/fetch_parser.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job("pipeline.steps.fetch_model.fetch_parser"),
    shell:
        RUN_STEP


# From here on, a job finds its earlier results, and keeps them if they still fit. Not for the
# folder above: after a kill, Snakemake's copy of it would be in the way.
outputflags:
    update,


rule migrate_folder:
    input:
        reads("migrate_folder"),
    output:
        marker=RESULTS / RECORDS / "migrated.json",
    log:
        RESULTS / "logs/migrate_folder.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.migrate.migrate_folder",
            lambda _: {"designs": {name: task.design for name, task in CONFIG.tasks.items()}},
        ),
    shell:
        RUN_STEP


# A checkpoint, as is each rule that rechecks: later jobs are judged by what it finds.
checkpoint fetch_data:
    input:
        reads(
            "fetch_data",
            after=PLAN.migration(),
        ),
    output:
        output=RESULTS / "tasks/{task}/rows.parquet",
    log:
        RESULTS / "logs/fetch_data/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=fetch_data_job(
            lambda wildcards: PLAN.task(wildcards.task).data,
            lambda wildcards: PLAN.task(wildcards.task).kind_settings,
        ),
    shell:
        RUN_STEP


checkpoint fetch_model:
    input:
        reads(
            "fetch_model",
            after=PLAN.migration(),
        ),
    output:
        model_file=RESULTS / "tasks/{task}/model.json",
    log:
        RESULTS / "logs/fetch_model/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=fetch_model_job(lambda wildcards: PLAN.task(wildcards.task)),
    shell:
        RUN_STEP


checkpoint probe_model:
    input:
        reads(
            "probe_model",
            model=RESULTS / "tasks/{task}/model.json",
            rows=RESULTS / "tasks/{task}/rows.parquet",
        ),
    output:
        probes=probes_file(RESULTS / "tasks/{task}/model.json"),
    log:
        RESULTS / "logs/probe_model/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=4000, minutes=30),
    params:
        job=probe_model_job(lambda wildcards: PLAN.task(wildcards.task), model_file),
    shell:
        RUN_STEP
