"""Runs a real encoder in `alive` and in PyTorch on one block of speech, and compares features and times.

Usage: compare_encoders.py FOLDER LAYER SPEECH.wav, with 16 kHz mono audio. Build the `encode` example first.
PyTorch runs only the same layers, and both times include feature extraction.
"""

import subprocess
import sys
import tempfile
import timeit
import wave
from pathlib import Path

import numpy as np
import torch
import transformers

EXAMPLE = Path(__file__).resolve().parents[1] / "target/release/examples/encode"


def main(folder: str, layer: str, speech: str) -> None:
    model = transformers.AutoModel.from_pretrained(folder).eval()
    is_whisper = model.config.model_type == "whisper"
    if int(layer) < len(model.encoder.layers) and (is_whisper or model.config.do_stable_layer_norm):
        model.encoder.layer_norm = torch.nn.Identity()
    model.encoder.layers = model.encoder.layers[: int(layer)]
    front = transformers.WhisperFeatureExtractor() if is_whisper else transformers.Wav2Vec2FeatureExtractor()
    with wave.open(speech) as file:
        audio = np.frombuffer(file.readframes(16000 * (30 if is_whisper else 15)), np.int16) / np.float32(
            32768
        )

    torch.set_grad_enabled(False)

    def reference() -> torch.Tensor:
        inputs = front(audio, sampling_rate=16000, return_tensors="pt")
        return (model.encoder if is_whisper else model)(**inputs).last_hidden_state[0]

    expected, alive_times, torch_times = reference().numpy(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        samples, features = f"{scratch}/samples.npy", f"{scratch}/features.npy"
        np.save(samples, audio)
        for _ in range(2):
            alive_times.append(float(subprocess.check_output([EXAMPLE, folder, layer, samples, features])))
            torch_times += timeit.repeat(reference, number=1, repeat=3)
        error = np.abs(np.load(features) - expected).max()
    print(f"largest difference {error:.1e}, of features up to {np.abs(expected).max():.1f}")
    times = f"alive {min(alive_times):.3f} s, PyTorch {torch.__version__} {min(torch_times):.3f} s"
    print(f"{times}: {min(alive_times) / min(torch_times):.2f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
