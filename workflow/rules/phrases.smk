from textfocus.experiments.phrases import EXPLAINERS, explainer_settings

GRAMMAR = CONFIG.grammar
BENEPAR = RESULTS / "parsers/benepar_en3"
EXPLAINED = "{task}/{corpus}/{explainer}"


wildcard_constraints:
    corpus="rows|trees",
    explainer="[a-z_]+",


rule fetch_parser:
    output:
        folder=directory(BENEPAR),
    log:
        RESULTS / "logs/fetch_parser.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job("pipeline.steps.fetch_model.fetch_parser"),
    shell:
        RUN_STEP


rule parse_rows:
    input:
        rows=RESULTS / "tasks/{task}/rows.parquet",
        model=model_file,
        fetched=[BENEPAR] if GRAMMAR.parser == "benepar" else [],
    output:
        output=RESULTS / "texts/{task}/rows/texts.parquet",
    log:
        RESULTS / "logs/parse_rows/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=doubling(6000),
        runtime=doubling(30),
    params:
        job=job(
            "experiments.phrases.trees.parse_rows",
            lambda wildcards: {
                "parser": str(BENEPAR) if GRAMMAR.parser == "benepar" else GRAMMAR.parser,
                "count": PLAN.task(wildcards.task).explained_texts,
                "max_tokens": GRAMMAR.max_tokens,
            },
            sources=lambda _: [Path(GRAMMAR.parser).expanduser()],
        ),
    shell:
        RUN_STEP


rule explain_texts:
    input:
        texts=RESULTS / "texts/{task}/{corpus}/texts.parquet",
        model=model_file,
    output:
        explanations=RESULTS / f"explanations/{EXPLAINED}.parquet",
    log:
        RESULTS / f"logs/explain_texts/{EXPLAINED}.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: threads_for_timing() if wildcards.corpus == "rows" else CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(8000),
        runtime=doubling(720),
    params:
        job=job(
            "experiments.phrases.explainers.explain_texts",
            lambda wildcards: {
                "settings": explainer_settings(GRAMMAR, wildcards.explainer),
                "seed": CONFIG.seed,
            },
            version=lambda wildcards: PLAN.method_version(EXPLAINERS[wildcards.explainer].method),
        ),
    shell:
        RUN_STEP
