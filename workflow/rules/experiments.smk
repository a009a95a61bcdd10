for experiment in PLAN.experiments.values():
    own_rules = Path("experiments", f"{experiment.name}.smk")
    if (ROOT / "workflow" / "rules" / own_rules).exists():

        include: own_rules

    rule:
        name:
            experiment.rule
        input:
            reads(experiment.rule, experiment_inputs(experiment.name)),
        output:
            **experiment_outputs(experiment),
        log:
            RESULTS / f"logs/{experiment.rule}.log",
        localrule: True
        conda:
            ENVIRONMENT
        resources:
            **LIGHT,
        params:
            job=experiment_job(experiment.name),
        shell:
            RUN_STEP

    rule:
        name:
            experiment.name
        input:
            experiment.tables() + experiment.charts(),
