rule perturb_texts:
    input:
        reads(
            "perturb_texts",
            lambda wildcards: surviving()
            .experiments["second_opinions"]
            .explained_texts(wildcards.task),
            model=model_file,
        ),
    output:
        measures=RESULTS / "perturbations/{task}.parquet",
    log:
        RESULTS / "logs/perturb_texts/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=4000, minutes=120),
    params:
        job=job(
            "experiments.second_opinions.measurements.perturb_texts",
            lambda _: {"seed": CONFIG.seed},
            version=version_of("second_opinions"),
        ),
    shell:
        RUN_STEP
