SHARD = "{task}/{design}/{variant}/{start}-{stop}"


rule attribute_mosaics:
    input:
        mosaics=lambda wildcards: PLAN.mosaics(
            wildcards.task, wildcards.design, int(wildcards.stop), int(wildcards.start)
        ),
        model=model_file,
    output:
        attributions=RESULTS / f"attributions/{SHARD}.parquet",
    log:
        RESULTS / f"logs/attribute_mosaics/{SHARD}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(6000),
        runtime=doubling(120),
    params:
        job=job(
            "pipeline.steps.inference.attribute_mosaics",
            lambda wildcards: {"settings": PLAN.variant(wildcards.variant), "seed": CONFIG.seed},
            sources=lambda wildcards: PLAN.method_sources(wildcards.variant),
            version=lambda wildcards: PLAN.method_version(PLAN.variant(wildcards.variant).method),
        ),
    shell:
        RUN_STEP


rule remove_words:
    input:
        mosaics=lambda wildcards: PLAN.mosaics(
            wildcards.task, "main", int(wildcards.stop), int(wildcards.start)
        ),
        model=model_file,
    output:
        removals=RESULTS / "removals/{task}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/remove_words/{task}/{start}-{stop}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(4000),
        runtime=doubling(60),
    params:
        job=job(
            "pipeline.steps.inference.remove_words",
            lambda _: {"masks": CONFIG.word_test_masks, "seed": CONFIG.seed},
        ),
    shell:
        RUN_STEP


rule run_control:
    input:
        mosaics=first_mosaics,
        labelled=lambda wildcards: PLAN.lexicon_rows(wildcards.task),
    output:
        attributions=RESULTS / "attributions/{task}/{design}/{variant}/control-{stop}.parquet",
    log:
        RESULTS / "logs/run_control/{task}/{design}/{variant}/{stop}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.mosaics.run_control",
            lambda _: {"seed": CONFIG.seed, "lexicon_rows": CONFIG.lexicon_rows},
        ),
    shell:
        RUN_STEP


rule score_mosaics:
    input:
        unpack(attributed_mosaics),
    output:
        scores=RESULTS / "scores/{task}/{design}/{variant}.parquet",
    log:
        RESULTS / "logs/score_mosaics/{task}/{design}/{variant}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job("pipeline.steps.mosaics.score_mosaics"),
    shell:
        RUN_STEP
