"""Calls the `mulshift` binary, which must be on the PATH."""

import json
import shlex
import subprocess
from typing import Any


def mulshift(arguments: str, status: int = 0) -> Any:
    """Runs a command that must end with `status`, and returns its JSON."""
    command = ["mulshift", *shlex.split(arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != status:
        raise RuntimeError(f"exit status {result.returncode}: {result.stderr or result.stdout}")
    return json.loads(result.stdout)
