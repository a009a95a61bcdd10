SHARD = "{task}/{design}/{variant}/{start}-{stop}"


rule attribute_mosaics:
    input:
        mosaics=lambda wildcards: PLAN.mosaics(
            wildcards.task, wildcards.design, int(wildcards.start), int(wildcards.stop)
        ),
        model=model_card,
    output:
        RESULTS / f"attributions/{SHARD}.parquet",
    log:
        RESULTS / f"logs/attribute_mosaics/{SHARD}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(6000),
        runtime=growing(120),
    params:
        settings=lambda wildcards: as_json(PLAN.variant(wildcards.variant), without="mosaics"),
        seed=CONFIG.seed,
        code=lambda wildcards: PLAN.method_hash(wildcards.variant),
    shell:
        "step attribute.attribute_mosaics --log {log:q} --mosaics {input.mosaics:q}"
        " --model {input.model:q} --settings {params.settings:q} --seed {params.seed}"
        " --start {wildcards.start} --stop {wildcards.stop}"
        ' --name {wildcards.task}/{wildcards.variant} --hardware "$hardware" --threads {threads}'
        " --output {output:q}"


rule run_control:
    input:
        mosaics=lambda wildcards: PLAN.mosaics(
            wildcards.task, wildcards.design, 0, int(wildcards.stop)
        ),
        labelled=RESULTS / "predictions/{task}/0.parquet",
    output:
        RESULTS / "attributions/{task}/{design}/{variant}/control-{stop}.parquet",
    log:
        RESULTS / "logs/run_control/{task}/{design}/{variant}/{stop}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        seed=CONFIG.seed,
        code=code_hash("steps.controls"),
    shell:
        "step controls.run_control --log {log:q} --name {wildcards.variant}"
        " --mosaics {input.mosaics:q} --labelled {input.labelled:q} --count {wildcards.stop}"
        " --seed {params.seed} --output {output:q}"


rule score_mosaics:
    input:
        unpack(attributed_mosaics),
    output:
        RESULTS / "scores/{task}/{design}/{variant}.parquet",
    log:
        RESULTS / "logs/score_mosaics/{task}/{design}/{variant}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        code=code_hash("steps.score"),
    shell:
        "step score.score_mosaics --log {log:q} --attributions {input.attributions:q}"
        " --mosaics {input.mosaics:q} --output {output:q}"
