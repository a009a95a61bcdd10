PREMISE_MOSAICS = PLAN.experiments["premise"].tasks()


rule value_texts:
    input:
        reads(
            "value_texts",
            mosaics=lambda wildcards: PLAN.mosaics(
                wildcards.task, "main", PREMISE_MOSAICS[wildcards.task]
            ),
            model=model_file,
        ),
    output:
        premise=RESULTS / "premise/{task}.parquet",
    log:
        RESULTS / "logs/value_texts/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=4000, minutes=60),
    params:
        job=job(
            "experiments.premise.measurements.value_texts",
            lambda wildcards: {"count": PREMISE_MOSAICS[wildcards.task]},
            version=version_of("premise"),
        ),
    shell:
        RUN_STEP
