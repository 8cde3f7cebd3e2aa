"""Running programs for the benchmark, and writing its tables."""

from __future__ import annotations

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "target" / "release"
Row = list[str]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout.splitlines()]


def run(program: str | Path, arguments: str = "", repeats: int = 1, **variables: str) -> Run:
    """The median run, from the start of the process to its end."""
    # Left set, these two make OpenBLAS use slower kernels than the processor has.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    print(program, arguments, variables or "", file=sys.stderr)
    runs = []
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile("r") as peak:
            # GNU time, because a child of this process would start with its memory on record.
            command = ["time", "-f", "%M", "-o", peak.name, str(program), *shlex.split(arguments)]
            start = time.perf_counter()
            output = subprocess.check_output(command, env=inherited | variables)
            runs.append(Run(time.perf_counter() - start, int(peak.read()) * 1024 / 1e6, output))
    return sorted(runs, key=lambda it: it.seconds)[repeats // 2]


def mulshift(arguments: str, repeats: int = 1, **variables: str) -> Run:
    return run(RELEASE / "mulshift", f"{arguments} --json", repeats, **variables)


def peer(script: str, arguments: str, **variables: str) -> Run:
    path = shlex.quote(str(ROOT / "bench" / "peers" / script))
    return run(sys.executable, f"{path} {arguments}", 1, **variables)


def epoch(arguments: str, **variables: str) -> float:
    """mulshift's median epoch, at the median of three trainings."""
    runs = (mulshift(f"train {arguments} -o timed.safetensors", 1, **variables) for _ in range(3))
    return statistics.median(float(it.json["seconds_per_epoch"]) for it in runs)


def seconds(value: float) -> str:
    return f"{value * 1e3:.0f} ms" if value < 1 else f"{value:.2f} s"


def at_least(ratio: float, target: float) -> Row:
    return [f"{ratio:.2f}×", f"≥ {target:g}×" + ("" if ratio >= target else ", **missed**")]


def at_most(ratio: float, target: float) -> Row:
    return [f"{ratio:.2f}×", f"≤ {target:g}×" + ("" if ratio <= target else ", **missed**")]


def table(headings: str, rows: list[Row]) -> str:
    cells = headings.split(" | ")
    lines = [cells, ["---"] + ["---:"] * (len(cells) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
