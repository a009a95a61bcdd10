from textfocus.pipeline.planning.explainers import EXPLAINERS

TREES = GRAMMAR.sentiment_trees


rule read_sentiment_trees:
    input:
        model_card,
    output:
        RESULTS / "texts/{task}/trees/texts.parquet",
    log:
        RESULTS / "logs/read_sentiment_trees/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(4000),
        runtime=growing(10),
    params:
        file=lambda _: TREES.file,
        content=lambda _: fingerprint(TREES.file),
        texts=lambda _: TREES.texts,
        max_tokens=as_json(GRAMMAR.max_tokens),
        seed=CONFIG.seed,
        code=code_hash("steps.parse"),
    shell:
        "step parse.read_sentiment_trees --log {log:q} --file={params.file:q} --model {input:q}"
        " --seed {params.seed} --count {params.texts} --max-tokens {params.max_tokens}"
        " --output {output:q}"


rule measure_phrases:
    input:
        texts=rules.read_sentiment_trees.output,
        explanations=expand(
            rules.explain_texts.output, corpus="trees", explainer=EXPLAINERS, allow_missing=True
        ),
        model=model_card,
    output:
        RESULTS / "measures/{task}/phrases.parquet",
    log:
        RESULTS / "logs/measure_phrases/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(6000),
        runtime=growing(720),
    params:
        settings=lambda _: as_json(explainer_settings(GRAMMAR, "grammar_shap_background")),
        positive_class=lambda _: TREES.positive_class,
        seed=CONFIG.seed,
        code=code_hash("steps.measure_phrases"),
    shell:
        "step measure_phrases.measure_phrases --log {log:q} --texts {input.texts:q}"
        " --explanations {input.explanations:q} --model {input.model:q}"
        " --settings {params.settings:q} --positive-class {params.positive_class}"
        ' --seed {params.seed} --hardware "$hardware" --threads {threads} --output {output:q}'


rule summarise_phrases:
    input:
        lambda _: expand(rules.measure_phrases.output, task=TREES.task),
    output:
        chart=chart_files("phrase_evaluation", "Phrases"),
        phrases=table_file("phrase_evaluation", "Phrases"),
        background=table_file("background_claims", "Phrases"),
    log:
        RESULTS / "logs/summarise_phrases.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        model=lambda _: PLAN.model_name(TREES.task),
        code=code_hash("steps.summarise_phrases"),
    shell:
        "step summarise_phrases.summarise_phrases --log {log:q} --measures {input:q}"
        " --phrases {output.phrases:q} --background {output.background:q}"
        " --model={params.model:q} --chart {output.chart[0]:q}"


EXPERIMENT_FILES["phrase_evaluation"] = rules.summarise_phrases.output
