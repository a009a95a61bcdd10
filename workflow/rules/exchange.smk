rule export_task:
    input:
        lambda wildcards: PLAN.mosaics(wildcards.task, "main", 0, PLAN.task(wildcards.task).mosaics),
    output:
        RESULTS / "exports/{task}.parquet",
    log:
        RESULTS / "logs/export_task/{task}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        mosaics=lambda wildcards: PLAN.task(wildcards.task).mosaics,
        code=code_hash("steps.exchange"),
    shell:
        "step exchange.export_mosaics --log {log:q} --mosaics {input:q} --count {params.mosaics}"
        " --output {output:q}"


rule export_mosaics:
    input:
        expand(rules.export_task.output, task=PLAN.ranked_tasks()),


rule import_attributions:
    input:
        lambda wildcards: PLAN.mosaics(wildcards.task, wildcards.design, 0, int(wildcards.stop)),
    output:
        RESULTS / "attributions/{task}/{design}/{variant}/imported-{stop}.parquet",
    log:
        RESULTS / "logs/import_attributions/{task}/{design}/{variant}/{stop}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        file=lambda wildcards: PLAN.variant(wildcards.variant).file,
        content=lambda wildcards: fingerprint(PLAN.variant(wildcards.variant).file),
        code=code_hash("steps.exchange"),
    shell:
        "step exchange.import_attributions --log {log:q} --file={params.file:q} --mosaics {input:q}"
        " --count {wildcards.stop} --output {output:q}"
