use rule fetch_data as fetch_training_data with:
    output:
        output=RESULTS / "tasks/{task}/training_rows.parquet",
    log:
        RESULTS / "logs/fetch_training_data/{task}.log",
    params:
        job=fetch_data_job(lambda task: PLAN.training(task).data),


rule fine_tune_model:
    input:
        model=RESULTS / "tasks/{task}/model.json",
        training_rows=RESULTS / "tasks/{task}/training_rows.parquet",
        rows=RESULTS / "tasks/{task}/rows.parquet",
    output:
        folder=directory(RESULTS / "tasks/{task}/fine_tuned"),
        model_file=RESULTS / "tasks/{task}/fine_tuned.json",
    log:
        RESULTS / "logs/fine_tune_model/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(8000),
        runtime=doubling(120),
    params:
        job=job(
            "pipeline.steps.inference.fine_tune_model",
            lambda wildcards: {
                "settings": PLAN.training(wildcards.task),
                "labels": PLAN.task(wildcards.task).labels,
                "name": PLAN.model_name(wildcards.task),
                "seed": CONFIG.seed,
            },
        ),
    shell:
        RUN_STEP


rule fine_tune:
    input:
        [PLAN.model_file(name) for name, task in CONFIG.tasks.items() if task.fine_tune],
