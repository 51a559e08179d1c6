"""Reading YAML. This is apart from `files`, which jobs that read none also import."""

from pathlib import Path
from typing import Any

import yaml

from l2atlas.errors import ConfigError


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML in UTF-8: {error}") from error
