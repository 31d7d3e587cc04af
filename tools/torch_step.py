"""Times the step of `alive bench step` in PyTorch: the same network, rig, loss and optimiser.

It tries each way of using the cores, and prints the milliseconds that a step takes with each.
"""

import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import torch
from torch import Tensor
from torch.nn import functional

FEATURES, CONTROLS, POINTS, EXTRA_SHAPES, GAPS = 1152, 52, 300, 16, 3
WIDTH, DILATIONS, WINDOWS, ROWS = 128, (1, 2, 4, 8, 16, 1), 4, 150
FRAMES, INPUT_ROWS = ROWS // 2, ROWS + 2 * sum(DILATIONS)
FOOTAGE_FRAMES, SEEDS, STEPS = 15_000, 2, 200


def length(offsets: Tensor) -> Tensor:
    """Takes millimetres, with x, y and z on the last axis but one."""
    return ((offsets * offsets).sum(-2) + 0.01).sqrt()


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU, this is faster than `functional.dropout`, and can be fused with its neighbours."""
    return values * (torch.rand_like(values) >= rate) / (1 - rate)


def loss_of(
    layers: list[Tensor], shapes: Tensor, extra: Tensor, mix: Tensor, inputs: Tensor, targets: Tensor
) -> Tensor:
    hidden = functional.linear(dropout((inputs - 0.5) / 0.3, 0.3), layers[0], layers[1])
    for index, dilation in enumerate(DILATIONS, 1):
        rows = hidden.shape[1] - 2 * dilation
        normalised = functional.rms_norm(hidden, [WIDTH], eps=1e-5)
        taps = torch.cat([normalised.narrow(1, tap * dilation, rows) for tap in range(3)], 2)
        update = functional.silu(functional.linear(taps, layers[2 * index], layers[2 * index + 1]))
        hidden = hidden.narrow(1, dilation, rows) + dropout(update, 0.05)
    outputs = inputs.narrow(1, sum(DILATIONS), ROWS)[..., FEATURES:] + 0.1 * functional.linear(
        hidden, layers[-2], layers[-1]
    )
    outputs = 0.5 * (outputs[:, ::2] + outputs[:, 1::2])
    controls = outputs.clamp(0, 1)
    errors = (controls @ shapes + controls @ mix @ extra).view(WINDOWS, FRAMES, 3, POINTS) - targets
    gaps = errors[:, :, 1:2, :GAPS] - errors[:, :, 1:2, GAPS : 2 * GAPS]
    jaw = (targets[:, :, 1, 0] * 0.05 - controls[..., 0]).relu().square().mean()
    distances = 4 * length(errors).mean() + 2 * length(errors.diff(dim=1)).mean() + 1.5 * length(gaps).mean()
    return distances + 0.1 * jaw + 0.3 * (outputs - controls).square().sum(-1).mean()


def seconds_per_step(threads: int, is_compiled: bool) -> float:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    sizes = [(FEATURES + CONTROLS, WIDTH), *[(3 * WIDTH, WIDTH)] * len(DILATIONS), (WIDTH, CONTROLS)]
    layers: list[Tensor] = [weights for size in sizes for weights in torch.nn.Linear(*size).parameters()]
    optimiser = torch.optim.AdamW(layers, 0.0015, eps=1e-7, weight_decay=0.05, fused=True)
    rig = (
        torch.rand(CONTROLS, 3 * POINTS),
        torch.rand(EXTRA_SHAPES, 3 * POINTS),
        0.1 * torch.randn(CONTROLS, EXTRA_SHAPES),
    )
    speech = torch.rand(2 * FOOTAGE_FRAMES + INPUT_ROWS, FEATURES + CONTROLS)
    footage = (torch.rand(FOOTAGE_FRAMES + FRAMES, CONTROLS) @ rig[0]).view(-1, 3, POINTS)
    loss = torch.compile(loss_of) if is_compiled else loss_of

    def step() -> None:
        starts = torch.randint(FOOTAGE_FRAMES, [WINDOWS]).tolist()
        inputs = torch.stack([speech[2 * start : 2 * start + INPUT_ROWS] for start in starts])
        targets = torch.stack([footage[start : start + FRAMES] for start in starts])
        optimiser.zero_grad()
        loss(layers, *rig, inputs, targets).backward()
        torch.nn.utils.clip_grad_norm_(layers, 1.0, foreach=True)
        optimiser.step()

    for _ in range(10):
        step()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    return (time.perf_counter() - start) / STEPS


def main() -> None:
    cores, results = os.cpu_count() or 1, {}
    for mode, is_compiled in [("eager", False), ("compiled", True)]:
        for way, seeds in [("one seed at a time", 1), ("seeds side by side", SEEDS)]:
            with ProcessPoolExecutor(seeds, multiprocessing.get_context("spawn")) as pool:
                runs = [
                    pool.submit(seconds_per_step, max(cores // seeds, 1), is_compiled) for _ in range(seeds)
                ]
                results[f"{mode}, {way}"] = round(1000 * sum(run.result() for run in runs) / seeds**2, 2)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
