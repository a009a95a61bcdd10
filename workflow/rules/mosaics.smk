rule predict_block:
    input:
        reads(
            "predict_block",
            rows=RESULTS / "tasks/{task}/rows.parquet",
            model=model_file,
            after=model_probes,
        ),
    output:
        predictions=RESULTS / "predictions/{task}/{block}.parquet",
    log:
        RESULTS / "logs/predict_block/{task}/{block}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=4000, minutes=30),
    params:
        job=job(
            "pipeline.steps.inference.predict_block",
            lambda wildcards: PLAN.prediction_settings(wildcards.task, CONFIG.block_rows),
            kind_sources,
        ),
    shell:
        RUN_STEP


use rule predict_block as predict_lexicon_rows with:
    input:
        reads(
            "predict_lexicon_rows",
            rows=RESULTS / "tasks/{task}/rows.parquet",
            model=model_file,
            after=model_probes,
        ),
    output:
        predictions=RESULTS / "tasks/{task}/lexicon_rows.parquet",
    log:
        RESULTS / "logs/predict_lexicon_rows/{task}.log",
    params:
        job=job(
            "pipeline.steps.inference.predict_block",
            lambda wildcards: PLAN.prediction_settings(wildcards.task, CONFIG.lexicon_rows),
            kind_sources,
        ),


# A checkpoint, since how many blocks the mosaics need depends on how many rows pass.
checkpoint filter_rows:
    input:
        reads(
            "filter_rows",
            predictions=RESULTS / "predictions/{task}/{block}.parquet",
            reference=lambda wildcards: PLAN.length_reference(wildcards.task, wildcards.design),
        ),
    output:
        pool=RESULTS / "pools/{task}/{design}/{block}.parquet",
        counts=RESULTS / "pools/{task}/{design}/{block}.json",
    log:
        RESULTS / "logs/filter_rows/{task}/{design}/{block}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.mosaics.filter_rows",
            lambda wildcards: {
                "layout": PLAN.layout(wildcards.task, wildcards.design),
                "min_accuracy": PLAN.task(wildcards.task).min_accuracy,
            },
            kind_sources,
        ),
    shell:
        RUN_STEP


rule build_mosaics:
    input:
        reads(
            "build_mosaics",
            pools=lambda wildcards: PLAN.pool_blocks(
                wildcards.task, wildcards.design, int(wildcards.stop), GRAPH.finished
            ),
        ),
    output:
        mosaics=RESULTS / "mosaics/{task}/{design}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/build_mosaics/{task}/{design}/{start}-{stop}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.mosaics.build_mosaics",
            lambda wildcards: {
                "layout": PLAN.layout(wildcards.task, wildcards.design),
                "seed": CONFIG.seed,
            },
            kind_sources,
        ),
    shell:
        RUN_STEP
