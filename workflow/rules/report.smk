SCORES = [arm.file for arm in PLAN.ranking]


rule rank_methods:
    input:
        scores=SCORES,
        attributions=PLAN.ranked_attributions(),
        removals=PLAN.removals(),
    output:
        distributions=chart_files("distributions", "Ranking"),
        cost=chart_files("cost", "Ranking"),
        leaderboard=table_file("leaderboard", "Ranking"),
        comparisons=table_file("comparisons", "Ranking"),
        class_scores=table_file("class_scores", "Ranking"),
    log:
        RESULTS / "logs/rank_methods.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job("pipeline.steps.rank.rank_methods", lambda _: {"arms": PLAN.ranking}),
    shell:
        RUN_STEP


rule record_run:
    input:
        scores=SCORES,
        rows=lambda _: expand(rules.fetch_data.output, task=PLAN.used_tasks(reported_experiments())),
        models=lambda _: [PLAN.model_file(task) for task in PLAN.used_tasks(reported_experiments())],
        mosaics=[PLAN.ranked_mosaics(task)[-1] for task in PLAN.ranked_tasks()],
    output:
        run=RESULTS / "run.json",
    log:
        RESULTS / "logs/record_run.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.report.record_run",
            lambda _: {
                "config": CONFIG,
                "snakemake": snakemake.__version__,
                "arms": PLAN.ranking,
                "failures": PLAN.failures,
            },
        ),
    shell:
        RUN_STEP


rule judge_methods:
    input:
        scores=SCORES,
        leaderboard=RESULTS / "tables/leaderboard.csv",
        comparisons=RESULTS / "tables/comparisons.csv",
        run=RESULTS / "run.json",
        shards=PLAN.ranked_shards(),
        experiments=lambda _: [one.tables()[0] for one in reported_experiments() if one.check_name],
    output:
        verdict=RESULTS / "verdict.json",
    log:
        RESULTS / "logs/judge_methods.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job("pipeline.steps.verdict.judge_methods", lambda _: {"arms": PLAN.ranking}),
    shell:
        RUN_STEP


rule render_report:
    input:
        run=RESULTS / "run.json",
        files=lambda _: [
            *SCORES,
            *PLAN.ranked_shards(),
            *rules.rank_methods.output,
            *rules.judge_methods.output,
            *(file for experiment in reported_experiments() for file in experiment.files()),
        ],
    output:
        report=report(str(RESULTS / "report.html"), "../captions/report.rst", "Report"),
    log:
        RESULTS / "logs/render_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.report.render_report",
            lambda _: {
                "experiments": [one.name for one in reported_experiments()],
                "needs": PLAN.missing_configs(),
                "started": Invocation.of_workflow(config),
            },
        ),
    shell:
        RUN_STEP


rule ranking:
    input:
        rules.rank_methods.output,
