rule value_texts:
    input:
        mosaics=lambda wildcards: PLAN.mosaics(
            wildcards.task, "main", 0, PLAN.premise_counts()[wildcards.task]
        ),
        model=model_card,
    output:
        RESULTS / "premise/{task}.parquet",
    log:
        RESULTS / "logs/value_texts/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        mosaics=lambda wildcards: PLAN.premise_counts()[wildcards.task],
        code=code_hash("steps.premise"),
    shell:
        "step premise.value_texts --log {log:q} --mosaics {input.mosaics:q} --model {input.model:q}"
        ' --count {params.mosaics} --hardware "$hardware" --threads {threads} --output {output:q}'


rule summarise_premise:
    input:
        expand(rules.value_texts.output, task=PLAN.premise_counts()),
    output:
        table_file("premise", "Checks"),
    log:
        RESULTS / "logs/summarise_premise.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        code=code_hash("steps.trust"),
    shell:
        "step trust.summarise_premise --log {log:q} --values {input:q} --table {output:q}"


rule summarise_seeds:
    input:
        PLAN.arm_files("seeds"),
    output:
        table_file("seeds", "Checks"),
    log:
        RESULTS / "logs/summarise_seeds.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        arms=arms_of("seeds"),
        code=code_hash("steps.trust"),
    shell:
        "step trust.summarise_seeds --log {log:q} --arms {params.arms:q} --table {output:q}"


rule perturb_texts:
    input:
        unpack(single_text_files),
        model=model_card,
    output:
        RESULTS / "perturbations/{task}.parquet",
    log:
        RESULTS / "logs/perturb_texts/{task}.log",
    conda:
        ENVIRONMENT
    threads: CONFIG.threads
    resources:
        gpu=GPUS,
        mem_mb=growing(4000),
        runtime=growing(120),
    params:
        seed=CONFIG.seed,
        code=code_hash("steps.perturb"),
    shell:
        "step perturb.perturb_texts --log {log:q} --attributions {input.attributions:q}"
        " --mosaics {input.mosaics:q} --model {input.model:q} --seed {params.seed}"
        ' --hardware "$hardware" --threads {threads} --output {output:q}'


rule summarise_opinions:
    input:
        measures=expand(rules.perturb_texts.output, task=PLAN.single_text_runs()),
        leaderboard=RESULTS / "tables/leaderboard.csv",
    output:
        table=table_file("second_opinions", "Checks"),
        agreement=table_file("agreement", "Checks"),
    log:
        RESULTS / "logs/summarise_opinions.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **LIGHT,
    params:
        arms=arms_of("second_opinions"),
        code=code_hash("steps.trust"),
    shell:
        "step trust.summarise_opinions --log {log:q} --arms {params.arms:q}"
        " --measures {input.measures:q} --leaderboard {input.leaderboard:q}"
        " --table {output.table:q} --agreements {output.agreement:q}"


EXPERIMENT_FILES["premise"] = rules.summarise_premise.output
EXPERIMENT_FILES["seeds"] = rules.summarise_seeds.output
EXPERIMENT_FILES["second_opinions"] = rules.summarise_opinions.output
