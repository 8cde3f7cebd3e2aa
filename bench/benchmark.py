"""Run mulshift beside its peers on the same work, and write docs/performance.md.

usage: python bench/benchmark.py MNIST_FOLDER
"""

from __future__ import annotations

import gzip
import itertools
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd
from harness import (
    RELEASE,
    ROOT,
    Row,
    at_least,
    at_most,
    epoch,
    mulshift,
    peer,
    run,
    seconds,
    table,
)

SMALL, LARGE, TABLE = "784-64-32-32-32-10", "784-512-512-10", "64-64-32-32-32-10"
ENGINES = {
    "ort-qgemm": "ONNX Runtime",
    "ort-conv": "ONNX Runtime",
    "litert": "LiteRT",
    "torch": "FBGEMM",
}
INPUTS = ("mnist", "dense", "signed")
TORCH_AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "OPENBLAS_CORETYPE": "Haswell"}


def make_data() -> None:
    """MNIST's test images as an array and ten times over, and two tables."""

    def idx(name: str, header: int) -> np.typing.NDArray[np.uint8]:
        path = next(Path("mnist").glob(f"{name}*"))
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return np.frombuffer(raw, np.uint8, offset=header)

    images, labels = idx("t10k-images", 16).reshape(-1, 28, 28), idx("t10k-labels", 8)
    np.save("images.npy", images.reshape(len(images), -1))
    for name, times in (("usual", 1), ("tenfold", 10)):
        x, y = np.tile(images, (times, 1, 1)), np.tile(labels, times)
        np.savez(f"{name}.npz", x_train=x, y_train=y, x_test=x, y_test=y)
        np.save(f"{name}.npy", x[: 1000 * times])

    rng = np.random.default_rng(0)
    values = rng.standard_normal((1_000_000, 64), np.float32)
    classes = (values @ rng.standard_normal((64, 10), np.float32)).argmax(1)
    train, test = slice(60_000), slice(60_000, 70_000)
    np.savez(
        "table.npz",
        x_train=values[train],
        y_train=classes[train],
        x_test=values[test],
        y_test=classes[test],
    )
    frame = pd.DataFrame(values.astype(float).round(4)).add_prefix("x")
    frame.assign(label=classes).to_csv("million.csv", index=False)


def torch_epochs(data: str, sizes: str, batch: int, **variables: str) -> tuple[float, str, float]:
    """The fastest quantization-aware mode's epoch and name, and the fastest float epoch."""
    rivals = "ste ao ste-compile brevitas" if (sizes, batch) == (SMALL, 128) else "ste ao"
    modes = "ste" if variables or sizes == LARGE else rivals
    options = f"--sizes {sizes} --batch {batch} --epochs 4 --threads 1 2 --mode float {modes}"
    runs = peer("torch_qat.py", f"{data} {options}", **variables).json_lines
    best = min((it for it in runs if it["mode"] != "float"), key=lambda it: it["median_epoch_s"])
    plain = min(it["median_epoch_s"] for it in runs if it["mode"] == "float")
    return best["median_epoch_s"], f"`{best['mode']}`, {best['threads']}", plain


def training() -> tuple[str, float, float]:
    """The table, and PyTorch's and mulshift's epoch at batch 128."""
    work = [(SMALL, 64, 3.0), (SMALL, 128, 4.0), (SMALL, 256, 3.0), (LARGE, 128, 2.0)]
    rows, usual = [], (0.0, 0.0)
    for sizes, batch, target in [*work, (TABLE, 128, 2.0)]:
        data, option = ("table.npz", "--data table.npz") if sizes == TABLE else ("mnist", "")
        layers = ",".join(sizes.split("-")[1:-1])
        options = f"{option} --layers {layers} --batch-size {batch} --no-augment --epochs 5"
        theirs, mode, plain = torch_epochs(data, sizes, batch)
        ours = epoch(options)
        rows.append([f"{sizes}, batch {batch}", seconds(ours), seconds(theirs), mode])
        rows[-1] += [*at_least(theirs / ours, target), seconds(plain)]
        if batch == 128:
            forced, mode, plain = torch_epochs(data, sizes, batch, **TORCH_AVX2)
            avx2 = epoch(options, MULSHIFT_SIMD="avx2")
            rows.append(["the same, both on AVX2", seconds(avx2), seconds(forced), mode])
            rows[-1] += [f"{forced / avx2:.2f}×", "", seconds(plain)]
        if (sizes, batch) == (SMALL, 128):
            usual = theirs, ours
            portable = epoch(options, MULSHIFT_SIMD="portable")
            rows.append(["the same, portable path", seconds(portable), "", "", "", "", ""])
    headings = "Epoch | mulshift | PyTorch QAT | Its mode, threads | Speed-up | Target"
    return table(f"{headings} | PyTorch float", rows), *usual


def inference() -> tuple[str, str]:
    """The table against the peers, and the one of each path."""

    def ours(sizes: str, batch: int, threads: int, kind: str, simd: str = "") -> float:
        arguments = f"{sizes} {batch} {threads} {kind} 0.15"
        result = run(RELEASE / "examples" / "throughput", arguments, MULSHIFT_SIMD=simd)
        return float(result.json["median_images_per_s"]) / 1e6

    def one_round(sizes: str, batch: int) -> dict[tuple[str, int], float]:
        """The rate of each peer, and ours on each kind of input, with one thread and two."""
        rates = {}
        for threads in (1, 2):
            options = f"--sizes {sizes} --batch {batch} --threads {threads} --images images.npy"
            for engines in ("torch", "ort-qgemm litert ort-conv"):
                runs = peer("ort_int8.py", f"{options} --seconds 0.15 --engine {engines}")
                for it in runs.json_lines:
                    rates[it["engine"], threads] = it["median_images_per_s"] / 1e6
            for kind in INPUTS:
                rates[kind, threads] = ours(sizes, batch, threads, kind)
        return rates

    rows, paths = [], []
    for sizes, batch in itertools.product((SMALL, LARGE), (1, 32, 10_000)):
        # The machine's speed drifts, and where a process's weights lie in the cache is chance.
        rounds = [one_round(sizes, batch) for _ in range(5)]
        rate = {key: statistics.median(it[key] for it in rounds) for key in rounds[0]}
        target = 1.0 if sizes == LARGE else 2.0 if batch == 1 else 1.5
        for threads in (1, 2):
            theirs, engine = max((rate[it, n], it) for it in ENGINES for n in {1, threads})
            mnist, dense, signed = (rate[kind, threads] / theirs for kind in INPUTS)
            rows.append([f"{sizes}, {batch:,}, {threads}", f"{rate['mnist', threads]:.2f}"])
            rows[-1] += [f"{theirs:.2f} {ENGINES[engine]}", *at_least(mnist, target)]
            rows[-1] += [f"{dense:.2f}×", f"{signed:.2f}×", at_least(min(dense, signed), 1)[1]]
        forced = (ours(sizes, batch, 1, "mnist", it) for it in ("avx-vnni", "avx2", "portable"))
        paths.append([f"{sizes}, {batch:,}", *(f"{it:.2f}" for it in forced)])
    headings = "Network, batch, threads | mulshift | Fastest peer | Speed-up | Target"
    return (
        table(f"{headings} | Dense | Dense, signed | Target", rows),
        table("Network, batch | `avx-vnni` | `avx2` | `portable`", paths),
    )


def whole_jobs(torch_epoch: float, plain_epoch: float) -> str:
    whole = mulshift("run", 3)
    recipe = shlex.quote(json.dumps(whole.json["recipe"]))
    scripts = [peer("torch_recipe.py", f"mnist {recipe} torch.npz {threads}") for threads in (1, 2)]
    script = min(scripts, key=lambda it: it.seconds)
    accuracies = f"{whole.json['int8_accuracy']:.2%} against {script.json['accuracy']:.2%}"
    warped = epoch("--batch-size 128 --epochs 5 --threads 2")
    model = "mulshift-out/model.q8"
    verifying = sum(mulshift(f"verify {model} -t {t}", 3).seconds for t in ("systolic", "zvt"))
    sweep, train = mulshift(f"explore {model}", 3), mulshift("train -o timed.safetensors")
    csv = run(RELEASE / "examples" / "describe", "million.csv", 3)
    timed = "import pandas, time; t = time.time(); pandas.read_csv('million.csv')"
    pandas = run(sys.executable, "-c " + shlex.quote(f"{timed}; print(time.time() - t)"), 3)

    def row(work: str, ours: float, baseline: str, theirs: float, verdict: Row) -> Row:
        return [work, seconds(ours), baseline, seconds(theirs), *verdict]

    def faster(work: str, ours: float, baseline: str, theirs: float, target: float) -> Row:
        return row(work, ours, baseline, theirs, at_least(theirs / ours, target))

    points = len(sweep.json["points"])
    slowdown = at_most(warped / plain_epoch, 1.5)
    rows = [
        faster(f"`run` ({accuracies})", whole.seconds, "PyTorch, same recipe", script.seconds, 5),
        row("An augmented epoch, two threads", warped, "our plain epoch", plain_epoch, slowdown),
        faster("`verify` on both machines", verifying, "3 PyTorch epochs", 3 * torch_epoch, 1),
        faster(f"`explore`, {points} points", sweep.seconds, "`train`", train.seconds, 1),
        faster("Loading a 1,000,000 × 64 CSV", csv.seconds, "pandas", pandas.json, 1),
    ]
    return (
        table("Work | mulshift | Baseline | Its time | Ratio | Target", rows)
        + f"\n\n`run` peaks at {whole.peak_mb:.0f} MB (target: under 400). The CSV load peaks at "
        + f"{csv.peak_mb:.0f} MB, {csv.peak_mb / 256:.2f} times its values as f32 (target: at "
        + f"most 2), and pandas at {pandas.peak_mb:,.0f} MB."
    )


def simulator() -> str:
    run("sh", shlex.quote(str(ROOT / "bench" / "programs" / "build.sh")) + " .")
    rows = []
    for name, target, cpu, limit in (
        ("mlp", "scalar", "", 10.0),
        ("branchy", "scalar", "", None),
        ("vector", "zvt", "-cpu rv32,Zve32f=true,vlen=128,elen=32", 0.5),
    ):
        ours = mulshift(f"sim {name}.elf --target {target}", 3)
        qemu = run("qemu-riscv32", f"{cpu} {name}-qemu.elf", 3)
        if ours.json["a0"] != int.from_bytes(qemu.stdout, "little"):
            raise SystemExit(f"{name}: the simulator and QEMU give different results")
        ratio, millions = ours.seconds / qemu.seconds, ours.json["instructions"] / 1e6
        rows.append([f"`{name}.c`", f"{millions:.0f}", seconds(ours.seconds)])
        rows[-1] += [seconds(qemu.seconds)]
        rows[-1] += at_most(ratio, limit) if limit else [f"{ratio:.2f}×", ""]
    return table("Program | Million instructions | `sim` | QEMU | Time over QEMU's | Target", rows)


def commands() -> str:
    for size, width in (("usual", 64), ("tenfold", 666)):
        mulshift(f"train --layers {width},32,32,32 --epochs 1 --no-augment -o {size}.safetensors")
        mulshift(f"quantize {size}.safetensors -o {size}.q8")
    rows = []
    for name, grows, arguments in (
        ("train --epochs 5", "samples", "--data SIZE.npz -o timed.safetensors"),
        ("quantize", "parameters", "SIZE.safetensors -o timed.q8"),
        ("eval", "samples", "usual.q8 --data SIZE.npz"),
        ("eval", "parameters", "SIZE.q8"),
        ("predict", "samples", "usual.q8 SIZE.npy"),
        ("inspect", "parameters", "SIZE.q8 -t systolic --dtcm 1M"),
        ("export", "parameters", "SIZE.q8 -t systolic --dtcm 1M -o SIZE"),
        ("verify -t systolic", "samples", "usual.q8 --data SIZE.npz"),
        ("verify -t zvt", "samples", "usual.q8 --data SIZE.npz"),
        ("verify -t zvt", "parameters", "SIZE.q8 --dtcm 1M"),
        ("report", "samples", "usual.q8 --data SIZE.npz -o report.html"),
        ("explore", "parameters", "SIZE.q8"),
    ):
        usual, tenfold = (
            mulshift(f"{name} {arguments.replace('SIZE', size)}", 3)
            for size in ("usual", "tenfold")
        )
        rows.append([f"`{name}`", grows, seconds(usual.seconds), f"{usual.peak_mb:.0f} MB"])
        rows[-1] += [seconds(tenfold.seconds), f"{tenfold.peak_mb:.0f} MB"]
    return table("Command | What grows | Usual | Peak | Ten times | Peak", rows)


def machine() -> str:
    cpu = dict(re.findall(r"(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    simd = "AVX-512 VNNI" if "avx512_vnni" in cpu["flags"] else "no AVX-512 VNNI"
    packages = ("torch", "brevitas", "onnxruntime", "ai-edge-litert", "pandas")
    qemu = run("qemu-riscv32", "--version").stdout.split()[2].decode()
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    name = f"{cpu['model name']} (family {cpu['cpu family']}, {simd})"
    return f"{os.cpu_count()} cores of an {name}, with {versions} and QEMU {qemu}"


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    mnist = Path(sys.argv[1]).resolve()
    build = "cargo build --release --workspace --bins --example throughput --example describe"
    subprocess.check_call(build.split(), cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("mnist").symlink_to(mnist)
        make_data()
        trained, torch_epoch, plain_epoch = training()
        against_peers, paths = inference()
        page = Template((ROOT / "bench" / "performance.md.in").read_text()).substitute(
            machine=machine(),
            training=trained,
            inference=against_peers,
            paths=paths,
            jobs=whole_jobs(torch_epoch, plain_epoch),
            simulator=simulator(),
            commands=commands(),
        )
    (ROOT / "docs" / "performance.md").write_text(page)


if __name__ == "__main__":
    main()
