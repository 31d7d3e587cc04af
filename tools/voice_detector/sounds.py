"""Reads and makes the sounds that train the voice detector. Every sound is mono, at 16 kHz."""

import io
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import linalg, signal

RATE = 16_000
Sound = NDArray[np.floating]
Rng = np.random.Generator


def resample(sound: Sound, ratio: float) -> Sound:
    fraction = Fraction(ratio).limit_denominator(450)
    return np.asarray(signal.resample_poly(sound, fraction.numerator, fraction.denominator))


def read(source: Path | io.BytesIO, seconds: float = 600, skip: float = 0) -> Sound:
    """Reads up to `seconds`, after skipping that share of the rest."""
    with soundfile.SoundFile(source) as file:
        frames = int(seconds * file.samplerate)
        file.seek(int(skip * max(file.frames - frames, 0)))
        return resample(file.read(frames, "float32", always_2d=True).mean(1), RATE / file.samplerate)


def read_g722(paths: list[Path]) -> list[Sound]:
    """Decodes all the files in one run of ffmpeg. A byte holds two samples."""
    coded = [path.read_bytes() for path in paths]
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    raw = subprocess.run(command, input=b"".join(coded), stdout=subprocess.PIPE, check=True).stdout
    return np.split(np.frombuffer(raw, "<f4"), np.cumsum([2 * len(data) for data in coded])[:-1])


def say(text: str, voice: str, speed: int = 175, pitch: int = 50) -> Sound:
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "-p", str(pitch), text]
    raw = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return resample(np.frombuffer(raw[44:], "<i2").astype(np.float32) / 32768, RATE / 22_050)


def trim(sound: Sound, share: float) -> Sound:
    """Keeps from the first to the last sample that reaches a share of the peak."""
    loud = np.flatnonzero(np.abs(sound) >= share * np.abs(sound).max())
    return sound[loud[0] : loud[-1] + 1]


def whisper(sound: Sound, rng: Rng, order: int = 16, size: int = 400, tilt: float = 0.0) -> Sound:
    """Replaces the voice with noise, through each frame's linear predictor."""
    padded = np.pad(signal.lfilter([1, -tilt], [1], sound), size)
    window, out = signal.get_window("hann", size), np.zeros(len(padded))
    for start in range(0, len(padded) - size, size // 2):
        frame = padded[start : start + size] * window
        lags = np.correlate(np.concatenate([frame, np.zeros(order)]), frame)
        lags[0] = lags[0] * 1.00001 + 1e-14
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        gain = np.sqrt(max(lags[0] - predictor @ lags[1:], 0) / size)
        noise = signal.lfilter([gain], np.concatenate([[1], -predictor]), rng.standard_normal(size))
        out[start : start + size] += noise * np.sqrt(window)
    return out[size:-size]


def coloured_noise(count: int, slope: float, rng: Rng) -> Sound:
    """Noise whose power falls as frequency to the power of `slope`."""
    spectrum = np.fft.rfft(rng.standard_normal(count))
    noise = np.fft.irfft(spectrum * np.maximum(np.fft.rfftfreq(count, 1 / RATE), 20) ** (-slope / 2), count)
    return np.asarray(noise / noise.std())


def reverberate(sound: Sound, rng: Rng) -> Sound:
    count = int(rng.uniform(0.1, 0.8) * RATE)
    response = rng.standard_normal(count) * np.exp(-6.9 * np.arange(count) / count)
    response *= rng.uniform(0.1, 1.2) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(signal.fftconvolve(sound, response.astype(np.float32))[: len(sound) + RATE // 10])
