rule measure_stability:
    input:
        unpack(attributed_mosaics),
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
                "layout": layout_of(wildcards),
                "persistence": CONFIG.studies.stability.persistence,
            },
            version=version_of("stability"),
        ),
    shell:
        RUN_STEP
