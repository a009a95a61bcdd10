rule perturb_texts:
    input:
        unpack(
            lambda wildcards: PLAN.experiments["second_opinions"].explained_texts(wildcards.task)
        ),
        model=model_file,
    output:
        measures=RESULTS / "perturbations/{task}.parquet",
    log:
        RESULTS / "logs/perturb_texts/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(4000),
        runtime=doubling(120),
    params:
        job=job(
            "experiments.second_opinions.measurements.perturb_texts",
            lambda _: {"seed": CONFIG.seed},
            version=version_of("second_opinions"),
        ),
    shell:
        RUN_STEP
