"""Keeps the files that git does not track, which may be private, out of wheels and sdists."""

import re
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
        if version == "editable" or not Path(self.root, ".git").exists():
            return
        command = ["git", "ls-files", "-z", "--others", "--exclude-from=.gitignore"]
        command += [f":(exclude){pattern}" for pattern in _SOURCES]
        # If git fails, so does the build: it could not tell which files are private.
        listed = subprocess.check_output(command, cwd=self.root, text=True)
        self.build_config.target_config["exclude"] = [
            "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in listed.split("\0") if name
        ]
