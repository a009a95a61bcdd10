SHARD = "{task}/{design}/{variant}/{start}-{stop}"


rule attribute_mosaics:
    input:
        reads(
            "attribute_mosaics",
            mosaics=lambda wildcards: PLAN.mosaics(
                wildcards.task, wildcards.design, int(wildcards.stop), int(wildcards.start)
            ),
            model=model_file,
        ),
    output:
        attributions=RESULTS / f"attributions/{SHARD}.parquet",
    log:
        RESULTS / f"logs/attribute_mosaics/{SHARD}.log",
    priority: lambda wildcards: PLAN.passes(wildcards.variant, int(wildcards.stop) - int(wildcards.start))
    retries: METHOD_RETRIES
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=6000, minutes=120, weight_copies=2.5),
    params:
        job=job(
            "pipeline.steps.inference.attribute_mosaics",
            lambda wildcards: {"settings": PLAN.variant(wildcards.variant), "seed": CONFIG.seed},
            sources=lambda wildcards: PLAN.method_sources(wildcards.variant),
            version=lambda wildcards: PLAN.method_version(PLAN.variant(wildcards.variant).method),
            arm=arm_key,
        ),
    shell:
        RUN_STEP


rule remove_words:
    input:
        reads(
            "remove_words",
            mosaics=lambda wildcards: PLAN.mosaics(
                wildcards.task, "main", int(wildcards.stop), int(wildcards.start)
            ),
            model=model_file,
        ),
    output:
        removals=RESULTS / "removals/{task}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/remove_words/{task}/{start}-{stop}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=4000, minutes=60),
    params:
        job=job(
            "pipeline.steps.inference.remove_words",
            lambda _: {"masks": CONFIG.word_test_masks, "seed": CONFIG.seed},
        ),
    shell:
        RUN_STEP


rule run_control:
    input:
        reads(
            "run_control",
            mosaics=first_mosaics,
            labelled=lambda wildcards: PLAN.lexicon_rows(wildcards.task),
        ),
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
            kind_sources,
        ),
    shell:
        RUN_STEP


rule score_mosaics:
    input:
        reads(
            "score_mosaics",
            attributed_mosaics,
        ),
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
        job=job("pipeline.steps.mosaics.score_mosaics", sources=kind_sources),
    shell:
        RUN_STEP
