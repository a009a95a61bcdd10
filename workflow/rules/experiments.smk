for experiment in PLAN.experiments.values():
    own_rules = Path("experiments", f"{experiment.name}.smk")
    if (ROOT / "workflow" / "rules" / own_rules).exists():

        include: own_rules

    rule:
        name:
            experiment.rule
        input:
            experiment_inputs(experiment),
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
            job=experiment_job(experiment),
        shell:
            RUN_STEP

    rule:
        name:
            experiment.name
        input:
            experiment_target(experiment),
