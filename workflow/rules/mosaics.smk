rule predict_block:
    input:
        rows=rules.fetch_data.output,
        model=model_card,
    output:
        RESULTS / "predictions/{task}/{block}.parquet",
    log:
        RESULTS / "logs/predict_block/{task}/{block}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        labels=lambda wildcards: as_json(PLAN.task(wildcards.task).labels),
        code=code_hash("steps.predict"),
    shell:
        "step predict.predict_block --log {log:q} --rows {input.rows:q} --model {input.model:q}"
        ' --labels {params.labels:q} --block {wildcards.block} --hardware "$hardware"'
        " --threads {threads} --output {output:q}"


# A checkpoint, since how many blocks the mosaics need depends on how many rows pass.
checkpoint filter_rows:
    input:
        predictions=rules.predict_block.output,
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
        design=design_of,
        min_accuracy=min_accuracy_of,
        code=code_hash("steps.filter"),
    shell:
        "step filter.filter_rows --log {log:q} --predictions {input.predictions:q}"
        " --reference {input.reference:q} --design {params.design:q}"
        " --min-accuracy {params.min_accuracy} --output {output.pool:q} --counts {output.counts:q}"


rule build_mosaics:
    input:
        pool_blocks,
    output:
        RESULTS / "mosaics/{task}/{design}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/build_mosaics/{task}/{design}/{start}-{stop}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        design=design_of,
        seed=CONFIG.seed,
        code=code_hash("steps.mosaics"),
    shell:
        "step mosaics.build_mosaics --log {log:q} --pools {input:q} --design {params.design:q}"
        " --seed {params.seed} --start {wildcards.start} --stop {wildcards.stop}"
        " --output {output:q}"
