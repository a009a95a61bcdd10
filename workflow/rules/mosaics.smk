rule predict_block:
    input:
        rows=RESULTS / "tasks/{task}/rows.parquet",
        model=model_file,
    output:
        predictions=RESULTS / "predictions/{task}/{block}.parquet",
    log:
        RESULTS / "logs/predict_block/{task}/{block}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(4000),
        runtime=doubling(30),
    params:
        job=job(
            "pipeline.steps.inference.predict_block",
            lambda wildcards: prediction_settings(wildcards, CONFIG.block_rows),
        ),
    shell:
        RUN_STEP


use rule predict_block as predict_lexicon_rows with:
    output:
        predictions=RESULTS / "tasks/{task}/lexicon_rows.parquet",
    log:
        RESULTS / "logs/predict_lexicon_rows/{task}.log",
    params:
        job=job(
            "pipeline.steps.inference.predict_block",
            lambda wildcards: prediction_settings(wildcards, CONFIG.lexicon_rows),
        ),


# A checkpoint, since how many blocks the mosaics need depends on how many rows pass.
checkpoint filter_rows:
    input:
        predictions=RESULTS / "predictions/{task}/{block}.parquet",
        reference=lambda wildcards: PLAN.length_reference(wildcards.task, wildcards.design),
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
                "layout": layout_of(wildcards),
                "min_accuracy": PLAN.task(wildcards.task).min_accuracy,
            },
        ),
    shell:
        RUN_STEP


rule build_mosaics:
    input:
        pools=pool_blocks,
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
            lambda wildcards: {"layout": layout_of(wildcards), "seed": CONFIG.seed},
        ),
    shell:
        RUN_STEP
