include: "audit_common.smk"


rule fetch_audit_rows:
    output:
        rows=AUDIT.folder / "rows.parquet",
        data=AUDIT.folder / "data.json",
    log:
        RESULTS / "logs/fetch_audit_rows.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=audit_job(
            "audit.fetch_rows",
            lambda: {"source": AUDIT.task.data, "mirror": CONFIG.mirror},
            lambda: PLAN.data_sources(AUDIT.task.data),
        ),
    shell:
        RUN_STEP


# A file of its own, since the folder may hold a run of another model.
use rule fetch_model as fetch_audit_model with:
    input:
        after=[],
    output:
        model_file=AUDIT.folder / "model.json",
    log:
        RESULTS / "logs/fetch_audit_model.log",
    params:
        job=fetch_model_job(lambda _: AUDIT.task),


# A checkpoint, since the shards follow from the count of rows and from the method.
checkpoint plan_audit:
    input:
        model=audited_model,
        rows=AUDIT.folder / "rows.parquet",
        after=verdict_of_this_run,
    output:
        plan=AUDIT.file,
    log:
        RESULTS / "logs/plan_audit.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(4000),
        runtime=doubling(30),
    params:
        job=audit_job("audit_inference.plan_audit", AUDIT.planning_settings, AUDIT.verdict_files),
    shell:
        RUN_STEP


rule explain_rows:
    input:
        model=audited_model,
        rows=AUDIT.folder / "rows.parquet",
        after=AUDIT.file,
    output:
        explanations=AUDIT.folder / "shards/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/explain_rows/{start}-{stop}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(6000),
        runtime=doubling(120),
    params:
        job=audit_job(
            "audit_inference.explain_rows",
            lambda: AUDIT.planned("classes", "method"),
            AUDIT.method_sources,
            AUDIT.method_version,
        ),
    shell:
        RUN_STEP


rule measure_words:
    input:
        model=audited_model,
        shards=audit_shards,
    output:
        effects=AUDIT.folder / "effects.parquet",
        mistakes=AUDIT.folder / "mistakes.parquet",
    log:
        RESULTS / "logs/measure_words.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(6000),
        runtime=doubling(60),
    params:
        job=audit_job(
            "audit_inference.measure_words",
            lambda: AUDIT.planned("classes")
            | CONFIG.audit.model_dump(include={"words", "budget"}),
        ),
    shell:
        RUN_STEP


rule write_audit:
    input:
        shards=audit_shards,
        data=AUDIT.folder / "data.json",
        plan=AUDIT.file,
        effects=AUDIT.folder / "effects.parquet",
        mistake_words=AUDIT.folder / "mistakes.parquet",
    output:
        **{name: RESULTS / f"tables/{name}.csv" for name in audit_plan.TABLES},
        explanations=RESULTS / "explanations.parquet",
        summary=AUDIT.folder / "summary.json",
        page=RESULTS / "audit.html",
    log:
        RESULTS / "logs/write_audit.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=audit_job("audit.write_audit"),
    shell:
        RUN_STEP


rule audit:
    input:
        rules.write_audit.output,
