SHORTCUTS = CONFIG.studies.shortcuts
PLANTED = RESULTS / "shortcuts/{task}/{kind}"


wildcard_constraints:
    kind="token|pair",


use rule fetch_model as fetch_shortcut_model with:
    output:
        model_file=RESULTS / "shortcuts/base.json",
    log:
        RESULTS / "logs/fetch_shortcut_model.log",
    params:
        job=fetch_model_job(lambda _: SHORTCUTS),


rule train_on_shortcut:
    input:
        model=RESULTS / "shortcuts/base.json",
        rows=RESULTS / "tasks/{task}/rows.parquet",
    output:
        folder=directory(PLANTED / "model"),
        model_file=PLANTED / "model.json",
        examples=PLANTED / "examples.parquet",
    log:
        RESULTS / "logs/train_on_shortcut/{task}/{kind}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(8000),
        runtime=doubling(120),
    params:
        job=job(
            "experiments.shortcuts.planted_model.train_on_shortcut",
            lambda _: {
                "settings": SHORTCUTS.model_dump(exclude={"task", "model", "texts"}),
                "seed": CONFIG.seed,
            },
            version=version_of("shortcuts"),
        ),
    shell:
        RUN_STEP


use rule attribute_mosaics as attribute_shortcuts with:
    input:
        mosaics=[PLANTED / "examples.parquet"],
        model=PLANTED / "model.json",
    output:
        attributions=PLANTED / "attributions/{variant}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/attribute_shortcuts/{task}/{kind}/{variant}/{start}-{stop}.log",
