use rule fetch_data as fetch_training_data with:
    output:
        RESULTS / "tasks/{task}/training_rows.parquet",
    log:
        RESULTS / "logs/fetch_training_data/{task}.log",
    params:
        source=lambda wildcards: as_json(PLAN.training(wildcards.task).data),
        content=lambda wildcards: fingerprint(PLAN.data_path(PLAN.training(wildcards.task).data)),
        seed=CONFIG.seed,
        block_rows=CONFIG.block_rows,
        code=code_hash("steps.fetch_data"),


rule fine_tune_model:
    input:
        base=rules.fetch_model.output,
        training_rows=rules.fetch_training_data.output,
        rows=rules.fetch_data.output,
    output:
        folder=directory(RESULTS / "tasks/{task}/fine_tuned"),
        card=RESULTS / "tasks/{task}/fine_tuned.json",
    log:
        RESULTS / "logs/fine_tune_model/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(8000),
        runtime=growing(120),
    params:
        settings=lambda wildcards: as_json(PLAN.training(wildcards.task)),
        labels=lambda wildcards: as_json(PLAN.task(wildcards.task).labels),
        name=lambda wildcards: PLAN.model_name(wildcards.task),
        seed=CONFIG.seed,
        code=code_hash("steps.fine_tune"),
    shell:
        "step fine_tune.fine_tune --log {log:q} --base {input.base:q} --rows {input.rows:q}"
        " --training-rows {input.training_rows:q} --settings {params.settings:q}"
        " --labels {params.labels:q} --name={params.name:q} --seed {params.seed}"
        ' --hardware "$hardware" --threads {threads} --folder {output.folder:q}'
        " --output {output.card:q}"


rule fine_tune:
    input:
        [PLAN.model_card(name) for name, task in CONFIG.tasks.items() if task.fine_tune],
