TREES = GRAMMAR.sentiment_trees


rule read_sentiment_trees:
    input:
        reads(
            "read_sentiment_trees",
            model=model_file,
            after=model_probes,
        ),
    output:
        output=RESULTS / "texts/{task}/trees/texts.parquet",
    log:
        RESULTS / "logs/read_sentiment_trees/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        **JOBS.model_resources(mem_mb=4000, minutes=10, uses_gpu=False),
    params:
        job=job(
            "experiments.phrases.trees.read_sentiment_trees",
            lambda _: {
                "file": TREES.file,
                "count": TREES.texts,
                "max_tokens": GRAMMAR.max_tokens,
                "seed": CONFIG.seed,
            },
            sources=lambda _: [PLAN.sources.locate(TREES.file)],
        ),
    shell:
        RUN_STEP


rule measure_phrases:
    input:
        reads(
            "measure_phrases",
            texts=RESULTS / "texts/{task}/trees/texts.parquet",
            explanations=expand(
                rules.explain_texts.output,
                corpus="trees",
                explainer=EXPLAINERS,
                allow_missing=True,
            ),
            model=model_file,
        ),
    output:
        measures=RESULTS / "measures/{task}/phrases.parquet",
    log:
        RESULTS / "logs/measure_phrases/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        **JOBS.model_resources(mem_mb=6000, minutes=720),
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
