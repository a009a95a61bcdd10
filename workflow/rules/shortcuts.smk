SHORTCUTS = CONFIG.studies.shortcuts
PLANTED = RESULTS / "shortcuts/{task}/{kind}"


wildcard_constraints:
    kind="token|pair",


use rule fetch_model as fetch_shortcut_model with:
    output:
        RESULTS / "shortcuts/base.json",
    log:
        RESULTS / "logs/fetch_shortcut_model.log",
    params:
        name=lambda _: SHORTCUTS.model,
        source=lambda _: PLAN.mirrored(SHORTCUTS.model),
        revision=as_json(None),
        trust=as_json(False),
        content=lambda _: fingerprint(PLAN.mirrored(SHORTCUTS.model)),
        code=code_hash("steps.fetch_model"),


rule train_on_shortcut:
    input:
        base=rules.fetch_shortcut_model.output,
        rows=rules.fetch_data.output,
    output:
        folder=directory(PLANTED / "model"),
        card=PLANTED / "model.json",
        examples=PLANTED / "examples.parquet",
    log:
        RESULTS / "logs/train_on_shortcut/{task}/{kind}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(8000),
        runtime=growing(120),
    params:
        settings=lambda _: as_json(SHORTCUTS, without="texts"),
        seed=CONFIG.seed,
        code=code_hash("steps.plant_shortcut"),
    shell:
        "step plant_shortcut.train_on_shortcut --log {log:q} --base {input.base:q}"
        " --rows {input.rows:q} --kind {wildcards.kind} --settings {params.settings:q}"
        ' --seed {params.seed} --hardware "$hardware" --threads {threads}'
        " --folder {output.folder:q} --examples {output.examples:q} --output {output.card:q}"


use rule attribute_mosaics as attribute_shortcuts with:
    input:
        mosaics=rules.train_on_shortcut.output.examples,
        model=rules.train_on_shortcut.output.card,
    output:
        PLANTED / "attributions/{variant}/{start}-{stop}.parquet",
    log:
        RESULTS / "logs/attribute_shortcuts/{task}/{kind}/{variant}/{start}-{stop}.log",


rule summarise_shortcuts:
    input:
        examples=expand(
            rules.train_on_shortcut.output.examples, task=PLAN.shortcut_task(), kind=SHORTCUT_KINDS
        ),
        attributions=expand(
            rules.attribute_shortcuts.output,
            task=PLAN.shortcut_task(),
            kind=SHORTCUT_KINDS,
            variant=[run["variant"] for run in PLAN.shortcut_runs()],
            start=0,
            stop=SHORTCUTS.texts,
        ),
    output:
        table_file("shortcuts", "Checks"),
    log:
        RESULTS / "logs/summarise_shortcuts.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        runs=lambda _: as_json(PLAN.shortcut_runs()),
        code=code_hash("steps.trust"),
    shell:
        "step trust.summarise_shortcuts --log {log:q} --examples {input.examples:q}"
        " --attributions {input.attributions:q} --runs {params.runs:q} --table {output:q}"


EXPERIMENT_FILES["shortcuts"] = rules.summarise_shortcuts.output
