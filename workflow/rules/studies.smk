for study in ("randomised_model", "wrong_labels", "order", "sensitivity"):

    rule:
        name:
            f"compare_{study}"
        input:
            PLAN.arm_files(study),
        output:
            chart=chart_files(study, "Checks"),
            table=table_file(study, "Checks"),
        log:
            RESULTS / f"logs/compare_{study}.log",
        localrule: True
        conda:
            ENVIRONMENT
        resources:
            **LIGHT,
        params:
            arms=arms_of(study),
            code=code_hash("steps.studies"),
        shell:
            "step studies.compare_arms --log {log:q} --arms {params.arms:q}"
            " --table {output.table:q} --chart {output.chart[0]:q}"

    EXPERIMENT_FILES[study] = getattr(rules, f"compare_{study}").output


rule sweep_baselines:
    input:
        PLAN.arm_files("baselines"),
    output:
        chart=chart_files("baselines", "Checks"),
        table=table_file("baselines", "Checks"),
        best=table_file("best_baselines", "Checks"),
    log:
        RESULTS / "logs/sweep_baselines.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        arms=arms_of("baselines"),
        code=code_hash("steps.studies"),
    shell:
        "step studies.sweep_baselines --log {log:q} --arms {params.arms:q}"
        " --table {output.table:q} --best {output.best:q} --chart {output.chart[0]:q}"


rule check_completeness:
    input:
        PLAN.arm_files("completeness"),
    output:
        chart=chart_files("completeness", "Checks"),
        table=table_file("completeness", "Checks"),
    log:
        RESULTS / "logs/check_completeness.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        arms=arms_of("completeness"),
        code=code_hash("steps.studies"),
    shell:
        "step studies.check_completeness --log {log:q} --arms {params.arms:q}"
        " --table {output.table:q} --chart {output.chart[0]:q}"


rule measure_stability:
    input:
        unpack(attributed_mosaics),
    output:
        RESULTS / "stability/{task}/{design}/{variant}.parquet",
    log:
        RESULTS / "logs/measure_stability/{task}/{design}/{variant}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        design=design_of,
        persistence=CONFIG.studies.stability.persistence,
        code=code_hash("steps.stability"),
    shell:
        "step stability.measure_stability --log {log:q} --attributions {input.attributions:q}"
        " --mosaics {input.mosaics:q} --design {params.design:q}"
        " --persistence {params.persistence} --output {output:q}"


rule summarise_stability:
    input:
        PLAN.arm_files("stability"),
    output:
        chart=chart_files("stability", "Checks"),
        table=table_file("stability", "Checks"),
    log:
        RESULTS / "logs/summarise_stability.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        arms=arms_of("stability"),
        code=code_hash("steps.stability"),
    shell:
        "step stability.summarise_stability --log {log:q} --arms {params.arms:q}"
        " --table {output.table:q} --chart {output.chart[0]:q}"


rule simulate_variance:
    output:
        chart=chart_files("variance", "Checks"),
        table=table_file("variance", "Checks"),
    log:
        RESULTS / "logs/simulate_variance.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        settings=lambda _: as_json(CONFIG.studies.variance),
        seed=CONFIG.seed,
        code=code_hash("steps.variance"),
    shell:
        "step variance.simulate_variance --log {log:q} --settings {params.settings:q}"
        " --seed {params.seed} --table {output.table:q} --chart {output.chart[0]:q}"


EXPERIMENT_FILES["baselines"] = rules.sweep_baselines.output
EXPERIMENT_FILES["completeness"] = rules.check_completeness.output
EXPERIMENT_FILES["stability"] = rules.summarise_stability.output
EXPERIMENT_FILES["variance"] = rules.simulate_variance.output
