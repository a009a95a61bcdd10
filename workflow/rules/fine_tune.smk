checkpoint fetch_training_data:
    input:
        reads("fetch_training_data", after=PLAN.migration()),
    output:
        output=RESULTS / "tasks/{task}/training_rows.parquet",
    log:
        RESULTS / "logs/fetch_training_data/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=fetch_data_job(lambda wildcards: PLAN.training(wildcards.task).data),
    shell:
        RUN_STEP


rule fine_tune_model:
    input:
        reads(
            "fine_tune_model",
            model=RESULTS / "tasks/{task}/model.json",
            training_rows=RESULTS / "tasks/{task}/training_rows.parquet",
            rows=RESULTS / "tasks/{task}/rows.parquet",
        ),
    output:
        model_file=RESULTS / "tasks/{task}/fine_tuned.json",
    log:
        RESULTS / "logs/fine_tune_model/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=8000, minutes=120, weight_copies=5),
    params:
        job=job(
            "pipeline.steps.inference.fine_tune_model",
            lambda wildcards: {
                "settings": PLAN.training(wildcards.task),
                "labels": PLAN.task(wildcards.task).labels,
                "name": PLAN.model_name(wildcards.task),
                "seed": CONFIG.seed,
            },
            folder=RESULTS / "tasks/{task}/fine_tuned",
        ),
    shell:
        RUN_STEP


rule fine_tune:
    input:
        [PLAN.model_file(name) for name, task in CONFIG.tasks.items() if task.fine_tune],
