"""What the binary makes of a policy file."""

import re
from pathlib import Path

import yaml

from tests.harness.proxy import command


def variables_for(file: Path) -> dict[str, str]:
    return dict.fromkeys(re.findall(r"\$\{(\w+)\}", file.read_text()), "example")


def keys_set_by(file: Path) -> dict[str, dict[str, str]]:
    """For a call to each route and rule, the keys that `explain` traces to the file, with their values."""
    calls = {}
    for name, route in yaml.safe_load(file.read_text())["routes"].items():
        for path in ["/", *(rule["match"].get("path", "/") for rule in route.get("rules", []))]:
            shown = command("explain", "--config", file, "POST", f"/{name}{path}", **variables_for(file)).stdout
            calls[f"/{name}{path}"] = dict(re.findall(r"^  (\S+) +(.+?)  +.*:\d+\)$", shown, re.M))
    return calls
