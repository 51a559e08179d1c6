"""Print docs/settings.md, from each experiment's settings class and presets."""

import json
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

from l2atlas.config import load_config
from l2atlas.experiments import NAMES, describe

HEAD = """\
# Settings of the experiments

Set one with `--config 'map={lines: 2048}'`; [Configuration](../config/README.md) has the shared
keys, and says what a change reruns. An empty cell is the default. Sizes are in bytes, and may be
given as `8 MiB`. `docs/update` writes this page."""
PRESETS = ("default", "quick", "paper")
# Pydantic keeps its own names for the bounds of a type that has a validator.
BOUNDS = {"minimum": "≥", "ge": "≥", "exclusiveMinimum": ">", "gt": ">", "maximum": "≤", "le": "≤"}

Schema = dict[str, Any]


def leaves(schema: Schema, sections: Schema, path: tuple[str, ...]) -> Iterator[Any]:
    for key, entry in schema["properties"].items():
        if "$ref" in entry:
            inner = sections[entry["$ref"].rpartition("/")[2]]
            for place, leaf in leaves(inner, sections, (*path, key)):
                yield place, {"description": entry.get("description", "")} | leaf
        else:
            yield (*path, key), entry


def allowed(schema: Schema) -> str:
    schema = schema.get("anyOf", [schema])[0]
    schema = schema.get("items", schema)
    bounds = [f"{sign} {schema[name]}" for name, sign in BOUNDS.items() if name in schema]
    return ", ".join([*map(str, schema.get("enum", [])), *bounds])


def main() -> None:
    configs = [load_config({"preset": preset}).model_dump() for preset in PRESETS]
    print(HEAD)
    for name in NAMES:
        print(f"\n## [{name}](experiments/{name}.md)\n")
        print(
            "| Key | Default | `quick` | `paper` | Allowed | Meaning |\n|---|---|---|---|---|---|"
        )
        schema = describe(name).settings.model_json_schema()
        for path, entry in leaves(schema, schema.get("$defs", {}), ()):
            default, *others = (json.dumps(reduce(getitem, path, c[name])) for c in configs)
            values = [default, *("" if other == default else other for other in others)]
            cells = [f"`{'.'.join(path)}`", *values, allowed(entry), entry.get("description", "")]
            print(f"| {' | '.join(cells)} |".replace('"', ""))


if __name__ == "__main__":
    main()
