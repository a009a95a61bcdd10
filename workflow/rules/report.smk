rule rank_methods:
    input:
        [PLAN.scores(run) for run in PLAN.ranking()],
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
        runs=lambda _: as_json(PLAN.describe(PLAN.ranking())),
        code=code_hash("steps.rank"),
    shell:
        "step rank.rank_methods --log {log:q} --scores {input:q} --runs {params.runs:q}"
        " --leaderboard {output.leaderboard:q} --distributions {output.distributions[0]:q}"
        " --cost {output.cost[0]:q} --comparisons {output.comparisons:q}"
        " --class-scores {output.class_scores:q}"


rule record_run:
    input:
        scores=rules.rank_methods.input,
        rows=lambda _: expand(rules.fetch_data.output, task=PLAN.used_tasks(reported_experiments())),
        models=lambda _: list(map(PLAN.model_card, PLAN.used_tasks(reported_experiments()))),
        mosaics=[shards[-1] for shards in PLAN.ranked_mosaics()],
    output:
        RESULTS / "run.json",
    log:
        RESULTS / "logs/record_run.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        config=lambda _: as_json(CONFIG),
        runs=lambda _: as_json(PLAN.describe(PLAN.ranking())),
        snakemake=snakemake.__version__,
        code=code_hash("steps.record"),
    shell:
        "step record.record_run --log {log:q} --config {params.config:q}"
        " --snakemake {params.snakemake:q} --runs {params.runs:q} --scores {input.scores:q}"
        " --rows {input.rows:q} --models {input.models:q} --mosaics {input.mosaics:q}"
        " --output {output:q}"


rule judge_methods:
    input:
        scores=rules.rank_methods.input,
        record=rules.record_run.output,
        shards=PLAN.ranked_shards(),
        experiments=verdict_checks,
    output:
        RESULTS / "verdict.json",
    log:
        RESULTS / "logs/judge_methods.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        runs=lambda _: as_json(PLAN.describe(PLAN.ranking())),
        code=code_hash("steps.verdict"),
    shell:
        "step verdict.judge_methods --log {log:q} --scores {input.scores:q} --runs {params.runs:q}"
        " --record {input.record:q} --shards {input.shards:q} --experiments {input.experiments:q}"
        " --output {output:q}"


rule render_report:
    input:
        record=rules.record_run.output,
        ranking=[*rules.rank_methods.input, *rules.rank_methods.output],
        shards=PLAN.ranked_shards(),
        verdict=rules.judge_methods.output,
        experiments=lambda _: flatten([experiment_files(name) for name in reported_experiments()]),
    output:
        report(str(RESULTS / "report.html"), "../captions/report.rst", "Report"),
    log:
        RESULTS / "logs/render_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        code=code_hash("steps.report"),
    shell:
        "step report.render_page --log {log:q} --record {input.record:q} --files {input:q}"
        " --output {output:q}"


rule ranking:
    input:
        rules.rank_methods.output,


for experiment in EXPERIMENTS:

    rule:
        name:
            experiment
        input:
            target_files(experiment),
