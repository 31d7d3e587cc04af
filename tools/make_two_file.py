"""Writes tests/models/two_file: small graphs with the real model's tensors, and ONNX Runtime's outputs."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import helper
from onnxruntime import InferenceSession

from graphs import FLOAT, INT32, MODELS, Floats, Graph, Port, test_audio

WIDTH = 8
FEATURES: Port = ("Z", FLOAT, [1, "T", 512])
# Each case is (samples, mood, mood strength). They last 10 ms, 29.99, 30.00, 30.01, 30.02 and 61.01 s.
CASES = [
    (160, -1, 1),
    (479_840, -1, 1),
    (480_000, -1, 1),
    (480_160, -1, 1),
    (480_320, -1, 1),
    (976_160, 14, 0.5),
]


def write_encoder(path: Path) -> None:
    g = Graph(1)
    rows = g.op("Div", g.op("Slice", g.op("Shape", "audio_signal"), [1], [2]), [320])
    padded = g.op("Unsqueeze", g.op("Pad", "audio_signal", [0, 200, 0, 200], mode="reflect"), [2])
    spectrum = g.op("STFT", padded, 160, np.hanning(401)[:400], 400)
    power = g.op("ReduceSum", g.op("Pow", spectrum, 2.0), [3], keepdims=0)
    bands = g.op("Log", g.op("Clip", g.op("MatMul", power, g.rng.random((201, WIDTH)) ** 8), 1e-6))
    bands = g.op("Max", bands, g.op("Sub", g.op("ReduceMax", bands), 8.0))
    x = g.op("Transpose", bands, perm=[0, 2, 1])
    for stride in (1, 2):
        x = g.gelu(g.conv(x, [WIDTH, WIDTH, 3], [stride], pad=1))
    x = g.op("Slice", g.op("Transpose", x, perm=[0, 2, 1]), [0], rows, [1])
    # As in the real encoder, the table of positions makes more than 1,500 rows fail.
    x = g.op("Add", x, g.op("Slice", g.random(1500, 1), [0], rows, [0]))
    x = g.attend(g.op("LayerNormalization", x, np.ones(WIDTH), g.random(WIDTH)), WIDTH)
    g.op("MatMul", x, g.random(WIDTH, 512), out="Z")
    g.save(path, [("audio_signal", FLOAT, [1, "N"])], [FEATURES], opset=17)


def write_decoder(path: Path, recurrence: str) -> None:
    g = Graph(2)
    x = g.op("MatMul", "Z", g.random(512, WIDTH, size=0.04))
    # The mood is detected over all the audio, so decoding block by block would differ.
    whole = g.op("ReduceMean", x, axes=[1], keepdims=0)
    moods = g.random(20, WIDTH)
    detected = g.op("MatMul", g.op("Softmax", g.op("Gemm", whole, g.random(WIDTH, 20, size=2))), moods)
    named = g.op("Gather", moods, g.op("Max", "style_id", np.zeros(1, np.int32)))
    branches = {
        name: helper.make_graph(
            [helper.make_node("Identity", [mood], [name])],
            name,
            [],
            [helper.make_tensor_value_info(name, FLOAT, [1, WIDTH])],
        )
        for name, mood in [("then_branch", detected), ("else_branch", named)]
    }
    is_auto = g.op("Squeeze", g.op("Less", "style_id", np.zeros(1, np.int32)))
    mood = g.op("If", is_auto, then_branch=branches["then_branch"], else_branch=branches["else_branch"])
    speaker = g.op("ReduceMean", g.random(10, 6), axes=[0])
    style = g.op("Concat", g.op("Mul", mood, "emotion_scalar.1"), speaker, axis=1)
    rows = g.op("Concat", g.op("Slice", g.op("Shape", "Z"), [0], [2]), [1], axis=0)
    x = g.op("Concat", x, g.op("Expand", g.op("Unsqueeze", style, [1]), rows), axis=2)

    gates, extra = (3, {"linear_before_reset": 1}) if recurrence == "GRU" else (1, {})
    weights = [g.random(2, gates * WIDTH, size) for size in (2 * WIDTH + 6, WIDTH)]
    x = g.op("Transpose", x, perm=[1, 0, 2])
    x = g.op(recurrence, x, *weights, out="", hidden_size=WIDTH, direction="bidirectional", **extra)
    x = g.op("Reshape", x, [1, -1, 2 * WIDTH])
    g.op("Mul", g.op("Tanh", g.op("MatMul", x, g.random(2 * WIDTH, 81, size=0.6))), 1.09, out="R")
    g.op("Sigmoid", g.op("MatMul", x, g.random(2 * WIDTH, 2)), out="B")
    g.op("MatMul", x, g.random(2 * WIDTH, 5), out="H")
    inputs: list[Port] = [FEATURES, ("style_id", INT32, [1]), ("emotion_scalar.1", FLOAT, [1])]
    g.save(
        path,
        inputs,
        [(name, FLOAT, [1, "T", size]) for name, size in [("R", 81), ("B", 2), ("H", 5)]],
        opset=17,
    )


def as_unreal_runs_it(encoder: Path, decoder: Path, samples: int, mood: int, strength: float) -> Floats:
    """Returns the first eight features and the 81 curves, side by side."""
    audio = np.pad(test_audio(samples), (0, max(0, 320 - samples)))
    blocks = [audio[start : start + 480_000] for start in range(0, len(audio), 480_000)]
    session = InferenceSession(encoder)
    encoded = [session.run(None, {"audio_signal": block[None]})[0] for block in blocks if len(block) >= 320]
    features = np.concatenate(encoded, axis=1)
    feed = {
        "Z": features,
        "style_id": np.array([mood], np.int32),
        "emotion_scalar.1": np.array([strength], np.float32),
    }
    curves, blinks, _ = InferenceSession(decoder).run(None, feed)
    curves[..., 8:10] = blinks
    return np.asarray(np.concatenate([features[0, :, :8], curves[0]], axis=1))


def main() -> None:
    folder = MODELS / "two_file"
    encoder, decoder = folder / "audio_encoder.onnx", folder / "animation_decoder.onnx"
    # The built-in inference engine has no plain RNN, so this decoder needs ONNX Runtime.
    rnn_decoder = MODELS / "rnn_decoder.onnx"
    write_encoder(encoder)
    write_decoder(decoder, "GRU")
    write_decoder(rnn_decoder, "RNN")
    results = {str(case[0]): as_unreal_runs_it(encoder, decoder, *case) for case in CASES}
    results["rnn"] = as_unreal_runs_it(encoder, rnn_decoder, 16_000, -1, 1)
    expected: dict[str, NDArray[np.generic]] = {}
    for name, values in results.items():
        rows = sorted(
            {row for row in [0, 1, 700, *range(1498, 1502), 2999, 3000, len(values) - 1] if row < len(values)}
        )
        expected |= {f"rows_{name}": np.array(rows), f"values_{name}": values[rows]}
    np.savez(folder / "expected.npz", allow_pickle=False, **expected)


if __name__ == "__main__":
    main()
