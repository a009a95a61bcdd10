rule fetch_data:
    output:
        RESULTS / "tasks/{task}/rows.parquet",
    log:
        RESULTS / "logs/fetch_data/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        source=lambda wildcards: as_json(PLAN.task(wildcards.task).data),
        content=lambda wildcards: fingerprint(PLAN.data_path(PLAN.task(wildcards.task).data)),
        seed=CONFIG.seed,
        block_rows=CONFIG.block_rows,
        code=code_hash("steps.fetch_data"),
    shell:
        'step fetch_data.fetch_data --log {log:q} --source {params.source:q} --mirror "$mirror"'
        " --seed {params.seed} --block-rows {params.block_rows} --output {output:q}"


rule fetch_model:
    output:
        RESULTS / "tasks/{task}/model.json",
    log:
        RESULTS / "logs/fetch_model/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        name=lambda wildcards: PLAN.task(wildcards.task).model,
        source=lambda wildcards: PLAN.model_source(wildcards.task),
        revision=lambda wildcards: as_json(PLAN.task(wildcards.task).revision),
        trust=lambda wildcards: as_json(PLAN.task(wildcards.task).trust_remote_code),
        content=lambda wildcards: fingerprint(PLAN.model_source(wildcards.task)),
        code=code_hash("steps.fetch_model"),
    shell:
        "step fetch_model.fetch_model --log {log:q} --name={params.name:q}"
        " --source={params.source:q} --revision {params.revision:q}"
        " --trust-remote-code {params.trust} --output {output:q}"
