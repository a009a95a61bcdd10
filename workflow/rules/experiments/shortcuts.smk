SHORTCUTS = CONFIG.studies.shortcuts
PLANTED = RESULTS / "shortcuts/{task}/{kind}"


wildcard_constraints:
    kind="token|pair",


checkpoint fetch_shortcut_model:
    input:
        reads("fetch_shortcut_model", after=PLAN.migration()),
    output:
        model_file=RESULTS / "shortcuts/base.json",
    log:
        RESULTS / "logs/fetch_shortcut_model.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=fetch_model_job(lambda _: SHORTCUTS),
    shell:
        RUN_STEP


rule train_on_shortcut:
    input:
        reads(
            "train_on_shortcut",
            model=RESULTS / "shortcuts/base.json",
            rows=RESULTS / "tasks/{task}/rows.parquet",
        ),
    output:
        model_file=PLANTED / "model.json",
        examples=PLANTED / "examples.parquet",
    log:
        RESULTS / "logs/train_on_shortcut/{task}/{kind}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=8000, minutes=120, weight_copies=5),
    params:
        job=job(
            "experiments.shortcuts.planted_model.train_on_shortcut",
            lambda _: {
                "settings": SHORTCUTS.model_dump(exclude={"task", "model", "texts"}),
                "seed": CONFIG.seed,
            },
            version=version_of("shortcuts"),
            folder=PLANTED / "model",
        ),
    shell:
        RUN_STEP


use rule attribute_mosaics as attribute_shortcuts with:
    input:
        reads(
            "attribute_shortcuts",
            mosaics=[PLANTED / "examples.parquet"],
            model=PLANTED / "model.json",
        ),
    output:
        attributions=PLANTED / "attributions/{variant}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/attribute_shortcuts/{task}/{kind}/{variant}/{start}-{stop}.log",
