rule judge_claims:
    input:
        scores=lambda _: flatten(map(PLAN.arm_files, ["ranking", *judged_experiments()])),
        files=lambda _: flatten(map(experiment_files, judged_experiments())),
    output:
        table_file("claims", "Claims"),
    log:
        RESULTS / "logs/judge_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        tasks=lambda _: as_json(CONFIG.model_dump(mode="json")["tasks"]),
        arms=lambda _: as_json({s: PLAN.arms(s) for s in ["ranking", *judged_experiments()]}),
        background_texts=CONFIG.grammar.background_texts,
        code=code_hash("steps.claims"),
    shell:
        "step claims.judge_claims --log {log:q} --tasks {params.tasks:q} --arms {params.arms:q}"
        " --files {input.files:q} --background-texts {params.background_texts} --output {output:q}"


EXPERIMENT_FILES["claims"] = rules.judge_claims.output
