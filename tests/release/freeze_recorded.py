"""Make frozen/recorded.tar.xz with a checkout of commit 46fdfe2, whose results have records:

    PYTHONPATH=tests python tests/release/freeze_recorded.py RELEASE /data/textfocus

The folder holds a ranking and an audit. They are made in the second folder, whose path they record.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from release.fixtures import FROZEN, RECORDED_AUDIT, RECORDED_RUN, archive

if __name__ == "__main__":
    release, work = (Path(argument).resolve() for argument in sys.argv[1:])
    shutil.copytree(FROZEN.with_name("inputs"), work, dirs_exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(release / "workflow")}
    for arguments in (RECORDED_RUN, RECORDED_AUDIT):
        command = [sys.executable, "-m", "textfocus", *arguments]
        subprocess.run(command, cwd=work, env=environment, check=True)
    archive(work / "recorded")
