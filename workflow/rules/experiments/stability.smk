rule measure_stability:
    input:
        reads(
            "measure_stability",
            attributed_mosaics,
        ),
    output:
        measures=RESULTS / "stability/{task}/{design}/{variant}.parquet",
    log:
        RESULTS / "logs/measure_stability/{task}/{design}/{variant}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "experiments.stability.analysis.measure_stability",
            lambda wildcards: {
                "layout": PLAN.layout(wildcards.task, wildcards.design),
                "persistence": CONFIG.studies.stability.persistence,
            },
            version=version_of("stability"),
        ),
    shell:
        RUN_STEP
