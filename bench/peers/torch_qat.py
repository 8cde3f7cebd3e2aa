"""Time PyTorch training of an MLP on IDX images or a table; print one JSON line per run.

Modes:
  float        no quantization
  ao           torch.ao eager QAT (fused Linear+ReLU, fused observer + fake-quant)
  ste          hand-written straight-through fake-quant, as lean as eager mode allows
  ste-compile  the same arithmetic under torch.compile (needs a C++ compiler)
  brevitas     Brevitas QuantLinear / QuantReLU (needs the brevitas package)

Accuracy is that of the (fake-quantized) float model, not of an integer export.
"""

from __future__ import annotations

import argparse
import gzip
import itertools
import json
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

MODES = ("float", "ao", "ste", "ste-compile", "brevitas")
RANGE_EVERY = 16  # steps between updates of the activation ranges in the ste modes


def read_idx(directory: Path, name: str, header: int) -> Tensor:
    path = directory / name
    if path.exists():
        raw = path.read_bytes()
    else:
        raw = gzip.decompress((directory / f"{name}.gz").read_bytes())
    return torch.from_numpy(np.frombuffer(raw, np.uint8, offset=header).copy())


def load(directory: Path, split: str) -> tuple[Tensor, Tensor]:
    """Images (already on the int8 grid: pixel >> 1), or an .npz file's rows, and labels."""
    if directory.suffix == ".npz":
        arrays, part = np.load(directory), "train" if split == "train" else "test"
        return torch.from_numpy(arrays[f"x_{part}"]), torch.from_numpy(arrays[f"y_{part}"]).long()
    labels = read_idx(directory, f"{split}-labels-idx1-ubyte", 8).long()
    images = read_idx(directory, f"{split}-images-idx3-ubyte", 16)
    return (images.view(len(labels), -1) >> 1).float().div_(127), labels


def float_model(sizes: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for n_in, n_out in itertools.pairwise(sizes):
        layers += [nn.Linear(n_in, n_out), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def ao_model(sizes: list[int]) -> nn.Module:
    from torch.ao import quantization as q

    model = float_model(sizes)
    pairs = [[str(i), str(i + 1)] for i in range(0, len(model) - 1, 2)]
    q.fuse_modules_qat(model, pairs, inplace=True)
    model.qconfig = q.QConfig(  # type: ignore[assignment]
        activation=q.FusedMovingAvgObsFakeQuantize.with_args(
            observer=q.MovingAverageMinMaxObserver, quant_min=0, quant_max=127
        ),
        weight=q.default_fused_wt_fake_quant,
    )
    q.prepare_qat(model, inplace=True)
    return model


def brevitas_model(sizes: list[int]) -> nn.Module:
    from brevitas import nn as qnn

    layers: list[nn.Module] = []
    for n_in, n_out in itertools.pairwise(sizes):
        layers += [qnn.QuantLinear(n_in, n_out, bias=True), qnn.QuantReLU(bit_width=7)]
    return nn.Sequential(*layers[:-1])


class Ste(nn.Module):
    """Int8 weights and 0..127 activations. Rounding adds no autograd nodes."""

    def __init__(self, sizes: list[int], compiled: bool) -> None:
        super().__init__()
        linear = [nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
        self.layers = nn.ModuleList(linear)
        self.params: list[tuple[Tensor, Tensor]] = [(m.weight, m.bias) for m in linear]
        self.tops = [1.0] * len(linear)
        self.top_tensor = torch.ones(len(linear))
        self.loss: Callable[[Tensor, Tensor], Tensor] = (
            torch.compile(self.traced_loss, dynamic=False, options={"cpp_wrapper": True})
            if compiled
            else self.eager_loss
        )

    @torch.no_grad()
    def observe(self, x: Tensor) -> None:
        for i, (w, b) in enumerate(self.params[:-1]):
            x = F.linear(x, w, b).relu_()
            self.tops[i] += 0.25 * (x.max().item() - self.tops[i])
        self.top_tensor.copy_(torch.tensor(self.tops))

    def forward(self, x: Tensor) -> Tensor:
        for i, (w, b) in enumerate(self.params):
            wq = w.clone()  # the gradient passes straight through the clone
            data = wq.data
            scale = data.abs().max().item() / 127
            data.mul_(1 / scale).round_().mul_(scale)
            x = F.linear(x, wq, b)
            if i + 1 < len(self.params):
                top = self.tops[i]
                x = F.hardtanh(x, 0.0, top)
                x.data.mul_(127 / top).round_().mul_(top / 127)
        return x

    def eager_loss(self, x: Tensor, y: Tensor) -> Tensor:
        return F.cross_entropy(self.forward(x), y)

    def traced_loss(self, x: Tensor, y: Tensor) -> Tensor:
        def snap(t: Tensor, top: Tensor) -> Tensor:
            return t + ((t * (127 / top)).round() * (top / 127) - t).detach()

        for i, (w, b) in enumerate(self.params):
            x = F.linear(x, snap(w, w.detach().abs().max()), b)
            if i + 1 < len(self.params):
                x = snap(x.relu().clamp(max=self.top_tensor[i]), self.top_tensor[i])
        return F.cross_entropy(x, y)


def run(
    mode: str,
    sizes: list[int],
    batch: int,
    epochs: int,
    train: tuple[Tensor, Tensor],
    test: tuple[Tensor, Tensor],
) -> dict[str, object]:
    torch.manual_seed(0)
    model: nn.Module
    if mode.startswith("ste"):
        torch.compiler.reset()
        model = Ste(sizes, compiled=mode == "ste-compile")
    else:
        model = {"float": float_model, "ao": ao_model, "brevitas": brevitas_model}[mode](sizes)
    params = list(model.parameters())
    optimizer = torch.optim.Adam(params, fused=True)
    images, labels = train
    steps = len(labels) // batch  # the last, partial batch is dropped
    seconds = []
    for epoch in range(epochs):
        start = time.perf_counter()
        order = torch.randperm(len(labels))[: steps * batch].view(steps, batch)
        for step, rows in enumerate(order):
            done = (epoch * steps + step) / (epochs * steps)
            optimizer.param_groups[0]["lr"] = 5e-3 * min(done / 0.1 + 0.01, (1 - done) / 0.9)
            x, y = images.index_select(0, rows), labels.index_select(0, rows)
            if isinstance(model, Ste):
                if step % RANGE_EVERY == 0:
                    model.observe(x)
                loss = model.loss(x, y)
            else:
                loss = F.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            for p in params:
                p.grad = None
        seconds.append(time.perf_counter() - start)
    model.eval()
    if mode == "ao":
        model.apply(torch.ao.quantization.disable_observer)
    with torch.no_grad():
        correct = int((model(test[0]).argmax(1) == test[1]).sum())
    return {
        "torch": torch.__version__,
        "mode": mode,
        "sizes": sizes,
        "batch": batch,
        "threads": torch.get_num_threads(),
        "epochs": epochs,
        "first_epoch_s": round(seconds[0], 3),  # includes warm-up and compilation
        "best_epoch_s": round(min(seconds), 3),
        "median_epoch_s": round(statistics.median(seconds[1:] or seconds), 3),
        "test_accuracy": correct / len(test[1]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="directory of IDX files, or a table as .npz")
    parser.add_argument("--sizes", default="784-64-32-32-32-10")
    parser.add_argument("--batch", type=int, nargs="+", default=[128])
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--mode", choices=MODES, nargs="+", default=["float", "ao", "ste"])
    args = parser.parse_args()

    warnings.filterwarnings("ignore")  # torch.ao announces its deprecation on every call
    torch.set_flush_denormal(True)  # Adam's moments for blank pixels decay into denormals
    sizes = [int(n) for n in args.sizes.split("-")]
    train, test = load(args.data, "train"), load(args.data, "t10k")
    for threads, batch, mode in itertools.product(args.threads, args.batch, args.mode):
        torch.set_num_threads(threads)
        print(json.dumps(run(mode, sizes, batch, args.epochs, train, test)), flush=True)


if __name__ == "__main__":
    main()
