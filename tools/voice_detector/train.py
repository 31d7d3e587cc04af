"""Trains the voice detector on the clips from prepare.py.

usage: train.py WORK_DIR OUT.safetensors STEPS [START.safetensors]

It takes numpy, torch and safetensors. One core is enough. crates/speech/assets/voice.safetensors had 2,000
steps without the electronic and rock music, and then 3,750 steps with it.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

Array = NDArray[np.float32]
Rng = np.random.Generator

BANDS, WIDTH, DILATIONS = 64, 48, (1, 2, 4, 8, 16)
# Output k says whether there was a voice DELAYS[k] frames ago. A frame lasts 20 ms.
DELAYS = (5, 20)
RELEASE_DB, MIN_POWER, RANGE = 1.0, 1e-10, 1e-6
FRAMES, BATCH = 200, 32
BACKGROUNDS = {
    "recorded": 0.3,
    "bands": 0.32,
    "sampled": 0.13,
    "synthetic": 0.12,
    "noise": 0.1,
    "effects": 0.03,
}


def features(power: Array) -> Array:
    """Log band power against a peak meter, so that the level does not matter."""
    fall = RELEASE_DB * np.arange(len(power))
    peak_db = np.maximum.accumulate(10 * np.log10(power.sum(1) + MIN_POWER) + fall) - fall
    return np.asarray(np.log10(power * (10 ** (-peak_db / 10)).astype(np.float32)[:, None] + RANGE) / 1.5 + 2)


class Detector(nn.Module):  # type: ignore[misc, unused-ignore]
    """Causal convolutions of three taps, with the oldest tap first. Inputs are [batch, frame, band]."""

    def __init__(self) -> None:
        super().__init__()
        self.input = nn.Linear(3 * BANDS, 2 * WIDTH)
        self.narrow = nn.Linear(2 * WIDTH, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.output = nn.Linear(WIDTH, len(DELAYS))

    @staticmethod
    def taps(rows: Tensor, step: int) -> Tensor:
        padded = functional.pad(rows, (0, 0, 2 * step, 0))
        return torch.cat([padded[:, : -2 * step], padded[:, step:-step], rows], 2)

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.narrow(self.input(self.taps(rows, 1)).relu())
        for block, step in zip(self.blocks, DILATIONS, strict=True):
            rows = rows + block(self.taps(rows, step)).relu()
        return self.output(rows)


def widen(mask: NDArray[np.bool_], frames: int) -> NDArray[np.bool_]:
    return np.convolve(mask, np.ones(2 * frames + 1), "same") > 0


class Scenes:
    """Mixes speech and backgrounds by adding their band powers."""

    def __init__(self, work: Path, rng: Rng) -> None:
        self.rng, self.pools = rng, {}
        for name in ("speech", *BACKGROUNDS):
            with np.load(work / f"{name}.npz") as pool:
                self.pools[name] = np.split(pool["power"], pool["ends"][:-1])
        self.pools["words"] = [clip for clip in self.pools["speech"] if len(clip) < 35]
        self.ripples = np.cos(np.pi * np.outer(np.arange(1, 7), np.linspace(0, 1, BANDS)))

    def gain(self, low_db: float, high_db: float) -> float:
        return 10 ** (self.rng.uniform(low_db, high_db) / 10)

    def clip(self, name: str) -> Array:
        """A random stretch of a random clip through a random equaliser, with a peak of 1."""
        rng, pool = self.rng, self.pools[name]
        clip = pool[rng.integers(len(pool))]
        pace = rng.uniform(0.8, 1.4) if rng.random() < 0.4 else 1
        start = rng.integers(max(len(clip) - FRAMES, 0) + 1) if rng.random() < 0.8 else 0
        clip = clip[np.arange(start, len(clip) - 0.5, pace)[:FRAMES].astype(int)]
        if rng.random() < 0.4:
            clip = clip[:, (np.arange(BANDS) + rng.integers(-2, 3)).clip(0, BANDS - 1)]
        curve_db = rng.normal(0, 6 * rng.random(), 6) / np.sqrt(np.arange(1, 7)) @ self.ripples
        clip = clip * (10 ** (curve_db / 10)).astype(np.float32)
        return np.asarray(clip / max(clip.sum(1).max(), 1e-6))

    def background(self) -> Array:
        """It may start or stop, so that an onset is no sign of speech."""
        rng, power = self.rng, np.zeros((FRAMES, BANDS), np.float32)
        clip = self.clip(rng.choice(list(BACKGROUNDS), p=list(BACKGROUNDS.values())))
        start = rng.integers(100) if rng.random() < 0.3 else 0
        clip = clip[: min(FRAMES - start, rng.integers(50, 150) if rng.random() < 0.1 else FRAMES)]
        power[start : start + len(clip)] = clip
        return power

    def scene(self) -> tuple[Array, Array, Array]:
        """Returns the features, the labels and the labels' weights."""
        rng, has_speech = self.rng, self.rng.random() < 0.6
        voice, is_loud = np.zeros((FRAMES, BANDS), np.float32), np.zeros(FRAMES, bool)
        is_faint, weights = is_loud.copy(), np.ones(FRAMES, np.float32)
        start = max(int(rng.integers(-20, 60)), 0) if has_speech else FRAMES
        pool = "words" if rng.random() < 0.35 else "speech"
        while start < FRAMES - 30:
            clip = self.clip(pool)[: FRAMES - start]
            span, level = slice(start, start + len(clip)), clip.sum(1)
            is_loud[span], is_faint[span] = level > 10**-2.2, level > 1e-4
            # A short word has few frames, but missing it loses a whole line.
            weights[span] = np.clip(30 / len(clip), 1, 3)
            voice[span] = clip * (self.gain(-35, 0) if rng.random() < 0.2 else 1)
            if rng.random() < 0.15:
                voice[start + rng.integers(len(clip)) : span.stop] *= self.gain(-35, -10)
            start = span.stop + int(rng.integers(3, 100))
        rest = np.zeros_like(voice)
        if not has_speech:
            rest += self.background() + (self.background() * self.gain(-20, 0) if rng.random() < 0.35 else 0)
        elif rng.random() < (0.3 if pool == "words" else 0.65):
            rest += self.background() * self.gain(-28, 0)
        if rng.random() < 0.5:
            rest += np.resize(self.clip("noise"), rest.shape) * self.gain(-70, -20)
        # Speech that is buried is neither asked for nor forbidden.
        is_voice = is_loud & (voice.sum(1) > 0.5 * rest.sum(1))
        is_voice = ~widen(~widen(is_voice, 3), 3)
        weights *= is_voice | ~(widen(is_loud, 4) | is_faint)
        power = voice + rest
        if rng.random() < 0.25:
            bands = np.arange(BANDS)
            outside = (rng.uniform(0, 10) - bands).clip(0) + (bands - rng.uniform(44, 60)).clip(0)
            power *= 10 ** (-outside * rng.uniform(0.2, 1.2))
        return features(power * self.gain(-70, -5)), is_voice.astype(np.float32), weights


def main(work: Path, out: Path, steps: int, start: Path | None) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    scenes, model = Scenes(work, np.random.default_rng(steps)), Detector()
    if start:
        model.load_state_dict(load_file(start))
    matrices = [tensor for tensor in model.parameters() if tensor.ndim == 2 and len(tensor) >= WIDTH]
    others = [tensor for tensor in model.parameters() if tensor.ndim == 1 or len(tensor) < WIDTH]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others),
    ]
    total = 0.0
    for step in range(1, steps + 1):
        batch = zip(*(scenes.scene() for _ in range(BATCH)), strict=True)
        rows, labels, weights = (torch.from_numpy(np.stack(part)) for part in batch)
        logits = model(rows)
        losses = [
            functional.binary_cross_entropy_with_logits(
                logits[:, lag:, k], labels[:, :-lag], weights[:, :-lag]
            )
            for k, lag in enumerate(DELAYS)
        ]
        loss = torch.stack(losses).mean()
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 5e-3 * min(step / 50, 1 - (step - 1) / steps)
            optimiser.step()
        total += loss.item()
        if step % 250 == 0 or step == steps:
            print(f"step {step}: loss {total / 250:.4f}", flush=True)
            save_file({name: tensor.half() for name, tensor in model.state_dict().items()}, out)
            total = 0.0


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]) if sys.argv[4:] else None)
