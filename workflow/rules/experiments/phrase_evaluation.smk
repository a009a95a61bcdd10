TREES = GRAMMAR.sentiment_trees


rule read_sentiment_trees:
    input:
        model=model_file,
    output:
        output=RESULTS / "texts/{task}/trees/texts.parquet",
    log:
        RESULTS / "logs/read_sentiment_trees/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=doubling(4000),
        runtime=doubling(10),
    params:
        job=job(
            "experiments.phrases.trees.read_sentiment_trees",
            lambda _: {
                "file": TREES.file,
                "count": TREES.texts,
                "max_tokens": GRAMMAR.max_tokens,
                "seed": CONFIG.seed,
            },
            sources=lambda _: [TREES.file],
        ),
    shell:
        RUN_STEP


rule measure_phrases:
    input:
        texts=RESULTS / "texts/{task}/trees/texts.parquet",
        explanations=expand(
            rules.explain_texts.output, corpus="trees", explainer=EXPLAINERS, allow_missing=True
        ),
        model=model_file,
    output:
        measures=RESULTS / "measures/{task}/phrases.parquet",
    log:
        RESULTS / "logs/measure_phrases/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=doubling(6000),
        runtime=doubling(720),
    params:
        job=job(
            "experiments.phrase_evaluation.measurements.measure_phrases",
            lambda _: {
                "settings": explainer_settings(GRAMMAR, "grammar_shap_background"),
                "positive_class": TREES.positive_class,
                "seed": CONFIG.seed,
            },
            version=version_of("phrase_evaluation"),
        ),
    shell:
        RUN_STEP
