rule rank_methods:
    input:
        reads(
            "rank_methods",
            scores=lambda _: surviving().ranked_scores(),
            attributions=lambda _: surviving().ranked_attributions(),
            removals=PLAN.removals(),
        ),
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
        job=job("pipeline.steps.rank.rank_methods", lambda _: {"arms": surviving().ranking}),
    shell:
        RUN_STEP


rule render_report:
    input:
        reads(
            "render_report",
            lambda _: surviving().report_inputs(reported_experiments()),
            leaderboard=RESULTS / "tables/leaderboard.csv",
            comparisons=RESULTS / "tables/comparisons.csv",
            ranking=rules.rank_methods.output,
        ),
    output:
        report=report(str(RESULTS / "report.html"), "../captions/report.rst", "Report"),
        run=RESULTS / "run.json",
        verdict=RESULTS / "verdict.json",
    log:
        RESULTS / "logs/render_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        job=job(
            "pipeline.steps.conclusion.render_report",
            lambda _: surviving().report_settings(reported_experiments())
            | {"snakemake": snakemake.__version__, "started": Invocation.of_workflow(config)},
        ),
    shell:
        RUN_STEP


rule ranking:
    input:
        rules.rank_methods.output,
