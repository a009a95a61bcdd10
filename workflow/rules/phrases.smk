from textfocus.experiments.phrases import EXPLAINERS, explainer_settings

GRAMMAR = CONFIG.grammar
EXPLAINED = "{task}/{corpus}/{explainer}"


wildcard_constraints:
    corpus="rows|trees",
    explainer="[a-z_]+",


rule parse_rows:
    input:
        reads(
            "parse_rows",
            rows=RESULTS / "tasks/{task}/rows.parquet",
            model=model_file,
            fetched=[BENEPAR] if GRAMMAR.parser == "benepar" else [],
            after=model_probes,
        ),
    output:
        output=RESULTS / "texts/{task}/rows/texts.parquet",
    log:
        RESULTS / "logs/parse_rows/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        **JOBS.model_resources(mem_mb=6000, minutes=30, uses_gpu=False),
    params:
        job=job(
            "experiments.phrases.trees.parse_rows",
            lambda wildcards: {
                "parser": BENEPAR if GRAMMAR.parser == "benepar" else GRAMMAR.parser,
                "count": PLAN.task(wildcards.task).explained_texts,
                "max_tokens": GRAMMAR.max_tokens,
            },
            sources=lambda _: [PLAN.sources.locate(GRAMMAR.parser)],
        ),
    shell:
        RUN_STEP


rule explain_texts:
    input:
        reads(
            "explain_texts",
            texts=RESULTS / "texts/{task}/{corpus}/texts.parquet",
            model=model_file,
        ),
    output:
        explanations=RESULTS / f"explanations/{EXPLAINED}.parquet",
    log:
        RESULTS / f"logs/explain_texts/{EXPLAINED}.log",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: threads_for_timing() if wildcards.corpus == "rows" else CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=8000, minutes=720),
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
