from textfocus.pipeline.planning.explainers import TIMED_EXPLAINERS, explainer_settings

GRAMMAR = CONFIG.grammar
BENEPAR = str(RESULTS / "parsers/benepar_en3")
EXPLAINED = "{task}/{corpus}/{explainer}"


wildcard_constraints:
    corpus="rows|trees",
    explainer="[a-z_]+",


rule fetch_parser:
    output:
        directory(BENEPAR),
    log:
        RESULTS / "logs/fetch_parser.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    shell:
        "step fetch_parser.fetch_parser --log {log:q} --output {output:q}"


rule parse_rows:
    input:
        rows=rules.fetch_data.output,
        model=model_card,
        parser=[BENEPAR] if GRAMMAR.parser == "benepar" else [],
    output:
        RESULTS / "texts/{task}/rows/texts.parquet",
    log:
        RESULTS / "logs/parse_rows/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(6000),
        runtime=growing(30),
    params:
        parser=lambda _, input: input.parser[0] if input.parser else GRAMMAR.parser,
        content=lambda _: fingerprint(GRAMMAR.parser),
        texts=lambda wildcards: PLAN.task(wildcards.task).explained_texts,
        max_tokens=as_json(GRAMMAR.max_tokens),
        code=code_hash("steps.parse"),
    shell:
        "step parse.parse_rows --log {log:q} --rows {input.rows:q} --model {input.model:q}"
        " --parser={params.parser:q} --count {params.texts} --max-tokens {params.max_tokens}"
        " --output {output:q}"


rule explain_texts:
    input:
        texts=RESULTS / "texts/{task}/{corpus}/texts.parquet",
        model=model_card,
    output:
        RESULTS / f"explanations/{EXPLAINED}.parquet",
    log:
        RESULTS / f"logs/explain_texts/{EXPLAINED}.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: alone() if wildcards.corpus == "rows" else CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(8000),
        runtime=growing(720),
    params:
        settings=lambda wildcards: as_json(explainer_settings(GRAMMAR, wildcards.explainer)),
        seed=CONFIG.seed,
        code=code_hash("steps.explain"),
    shell:
        "step explain.explain_texts --log {log:q} --texts {input.texts:q} --model {input.model:q}"
        " --explainer {wildcards.explainer} --settings {params.settings:q} --seed {params.seed}"
        ' --hardware "$hardware" --threads {threads}'
        " --output {output:q}"


rule tabulate_runtime:
    input:
        expand(
            rules.explain_texts.output,
            task=[name for name, task in CONFIG.tasks.items() if task.explained_texts],
            corpus="rows",
            explainer=TIMED_EXPLAINERS,
        ),
    output:
        chart=chart_files("runtime", "Phrases"),
        table=table_file("runtime", "Phrases"),
    log:
        RESULTS / "logs/tabulate_runtime.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        models=lambda _: as_json({task: PLAN.model_name(task) for task in CONFIG.tasks}),
        code=code_hash("steps.runtime"),
    shell:
        "step runtime.tabulate_runtime --log {log:q} --explanations {input:q}"
        " --models {params.models:q} --table {output.table:q} --chart {output.chart[0]:q}"


EXPERIMENT_FILES["runtime"] = [*rules.tabulate_runtime.input, *rules.tabulate_runtime.output]
