"""Keeps the files that git does not track, which may be private, out of wheels and sdists."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# These are packed even if they are new, so that an added experiment can be installed.
_SOURCES = (
    *("workflow/l2atlas/*.py", "workflow/l2atlas/*.j2", "workflow/rules/*.smk"),
    *("kernels/*.cu", "kernels/*.cuh", "config/experiments/*.yaml"),
)


class ExcludeUntracked(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not (Path(self.root, ".git").exists() and shutil.which("git")):
            return
        command = ["git", "ls-files", "-z", "--others", "--exclude-from=.gitignore"]
        command += [f":(exclude){pattern}" for pattern in _SOURCES]
        listed = subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, text=True).stdout
        self.build_config.target_config["exclude"] = [
            "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in listed.split("\0") if name
        ]
