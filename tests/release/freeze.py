"""Make the fixtures in frozen/ from a checkout of the release, commit 89fa9bb:

    PYTHONPATH=RELEASE/workflow:tests python tests/release/freeze.py RELEASE /data/textfocus

The runs take place in the second folder, whose path they record. A finished run there is kept.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import textfocus
from release import cases
from release.fixtures import CONTROLS, FROZEN, archive, read_interface, write_json


def run_both(release, work):
    shutil.copytree(cases.INPUTS, work, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    snakemake = ["snakemake", "--snakefile", release / "Snakefile", "--cores", "2"]
    for folder, arguments in {
        "out": ["textfocus", *cases.RUN_ARGUMENTS],
        "results": [*snakemake, "--configfile", "config.yaml"],
    }.items():
        if not (work / folder / "report.html").exists():
            subprocess.run([sys.executable, "-m", *arguments], cwd=work, check=True)


def freeze_values(stage, values):
    entries = {name: {"version": 1, "values": one} for name, one in values.items()}
    write_json(FROZEN / "values" / f"{stage}.json", entries)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    release, work = args.release.resolve(), args.work.resolve()
    if not Path(textfocus.__file__).is_relative_to(release):
        parser.error("put the release's workflow/ on PYTHONPATH")

    for folder in ("values", "configs"):
        (FROZEN / folder).mkdir(parents=True, exist_ok=True)
    for stage, functions in cases.STAGES.items():
        freeze_values(stage, {name: compute() for name, compute in functions.items()})
    for config in release.glob("config/*.yaml"):
        shutil.copyfile(config, FROZEN / "configs" / config.name)

    run_both(release, work)
    for folder in ("out", "results"):
        archive(work / folder)
    freeze_values("controls", {name: cases.control_values(work / "out", name) for name in CONTROLS})
    columns = {"table_columns": cases.table_columns(work / "results")}
    write_json(FROZEN / "interface.json", read_interface() | columns)


if __name__ == "__main__":
    main()
