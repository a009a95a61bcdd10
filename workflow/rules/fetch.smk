rule migrate_folder:
    output:
        marker=RESULTS / RECORDS / "migrated.json",
    log:
        RESULTS / "logs/migrate_folder.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.migrate.migrate_folder",
            lambda _: {"designs": {name: task.design for name, task in CONFIG.tasks.items()}},
        ),
    shell:
        RUN_STEP


rule fetch_data:
    input:
        after=MIGRATION,
    output:
        output=RESULTS / "tasks/{task}/rows.parquet",
    log:
        RESULTS / "logs/fetch_data/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=fetch_data_job(
            lambda task: PLAN.task(task).data,
            lambda task: {"has_questions": True} if PLAN.task(task).questions else {},
        ),
    shell:
        RUN_STEP


rule fetch_model:
    input:
        after=MIGRATION,
    output:
        model_file=RESULTS / "tasks/{task}/model.json",
    log:
        RESULTS / "logs/fetch_model/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=fetch_model_job(lambda wildcards: PLAN.task(wildcards.task)),
    shell:
        RUN_STEP
