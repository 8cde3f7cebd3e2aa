"""From MNIST's files to int8 weights on disk, by mulshift's recipe; print the test accuracy.

The recipe is the JSON that `mulshift train --json` gives under that key.
"""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_qat import RANGE_EVERY, Ste, load

EDGE = 28
SIZES = [EDGE * EDGE, 64, 32, 32, 32, 10]
GROUP = 32  # images that share a warp, as in mulshift; here they are one image's channels


def uniform(limit: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(-limit, limit)


def warp(images: Tensor, affine: float, elastic: float) -> Tensor:
    """Rotation, stretching and shifting, then a 4x4 grid of displacements."""
    groups, pixel = len(images) // GROUP, 2 / EDGE
    angle = uniform(math.radians(10) * affine, groups)
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    stretch = 1 + uniform(0.1 * affine, groups, 2, 1)
    theta = torch.cat([turn * stretch, uniform(1.5 * pixel * affine, groups, 2, 1)], 2)
    grid = F.affine_grid(theta, [groups, 1, EDGE, EDGE], align_corners=False)
    nodes = uniform(pixel * elastic, groups, 2, 4, 4)
    grid += F.interpolate(nodes, EDGE, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    warped = F.grid_sample(images.view(groups, GROUP, EDGE, EDGE), grid, align_corners=False)
    return warped.view(len(images), -1)


def main() -> None:
    folder, recipe, output = Path(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3]
    torch.set_num_threads(int(sys.argv[4]))
    torch.set_flush_denormal(True)
    torch.manual_seed(recipe["seed"])
    (images, labels), test = load(folder, "train"), load(folder, "t10k")
    model = Ste(SIZES, compiled=False)
    optimizer = torch.optim.AdamW(
        model.parameters(), weight_decay=recipe["weight_decay"], fused=True
    )
    batch, epochs = recipe["batch_size"], recipe["epochs"]
    steps = len(labels) // batch
    for epoch in range(epochs):
        order = torch.randperm(len(labels))[: steps * batch].view(steps, batch)
        for step, rows in enumerate(order):
            done = (epoch * steps + step + 0.5) / (epochs * steps)
            rate = recipe["learning_rate"] * min(done / 0.1, (1 - done) / 0.9)
            optimizer.param_groups[0]["lr"] = rate
            x = warp(images.index_select(0, rows), **recipe["warp"])
            if step % RANGE_EVERY == 0:
                model.observe(x)
            y = labels.index_select(0, rows)
            loss = F.cross_entropy(model(x), y, label_smoothing=recipe["label_smoothing"])
            torch.autograd.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
    with torch.no_grad():
        weights = [(w * 127 / w.abs().max()).round().to(torch.int8) for w, _ in model.params]
        np.savez(output, *(w.numpy() for w in weights))
        accuracy = (model(test[0]).argmax(1) == test[1]).float().mean().item()
    print(json.dumps({"accuracy": accuracy}))


if __name__ == "__main__":
    main()
