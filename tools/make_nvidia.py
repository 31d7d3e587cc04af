"""Writes tests/models/regression and diffusion: small Audio2Face-3D folders, and their expected weights.

The weights come from ONNX Runtime, per-vertex post-processing and SciPy's bounded least squares.
"""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from scipy.optimize import lsq_linear

from graphs import FLOAT, MODELS, Graph, Port, test_audio

Array = NDArray[np.float64]
VERTICES = {"skin": 30, "tongue": 5}
OUTPUTS = 3 * sum(VERTICES.values()) + 15 + 4
SHAPES = {
    "skin": [
        "eyeBlinkLeft",
        "eyeLookUpLeft",
        "jawLeft",
        "jawRight",
        "jawOpen",
        "mouthClose",
        "mouthSmileLeft",
        "mouthSmileRight",
    ],
    "tongue": ["tongueTipUp", "tongueRollDown", "tongueStretch"],
}
COEFFICIENTS = {"skin": 12, "tongue": 3}
SAMPLES = 33_000
EMOTION = [0.0, 0.0, 0.3] + [0.0] * 7
CONFIG = {
    "input_strength": 1.3,
    "skin_strength": 1.1,
    "upper_face_strength": 0.8,
    "lower_face_strength": 1.4,
    "upper_face_smoothing": 0.05,
    "lower_face_smoothing": 0.01,
    "face_mask_level": 0.6,
    "face_mask_softness": 0.05,
    "eyelid_open_offset": 0.06,
    "lip_open_offset": -0.03,
    "tongue_strength": 1.5,
    "tongue_height_offset": 0.2,
    "tongue_depth_offset": 0.1,
    "source_frame": 2,
}
SOLVER = {
    "strengthL1regularization": 0.5,
    "strengthL2regularization": 0.5,
    "strengthTemporalSmoothing": 0.3,
    "strengthSymmetry": 10,
}
LISTS: dict[str, dict[str, list[float]]] = {
    "skin": {
        "bsSolveActivePoses": [1, 0, 1, 1, 1, 1, 1, 1],
        "bsSolveCancelPoses": [-1, -1, 0, 0, -1, -1, -1, -1],
        "bsSolveSymmetryPoses": [-1, -1, -1, -1, -1, -1, 3, 3],
        "bsWeightMultipliers": [1, 1, 1, 1, 0.7, 0.3, 1, 1],
        "bsWeightOffsets": [0, 0.1, 0, 0, 0.02, 0, 0, 0],
    },
    "tongue": {
        "bsSolveActivePoses": [1] * 3,
        "bsSolveCancelPoses": [-1] * 3,
        "bsSolveSymmetryPoses": [-1] * 3,
        "bsWeightMultipliers": [1] * 3,
        "bsWeightOffsets": [0] * 3,
    },
}
rng = np.random.default_rng(3)


def random(*shape: int, size: float) -> Array:
    return (size * rng.standard_normal(shape)).astype(np.float32).astype(np.float64)


NEUTRAL = {part: random(vertices, 3, size=7) for part, vertices in VERTICES.items()}
POSES = {part: random(len(SHAPES[part]), vertices, 3, size=1) for part, vertices in VERTICES.items()}
# The blend shapes' neutral mesh differs slightly from the model's.
POSE_NEUTRAL = {part: NEUTRAL[part] + random(vertices, 3, size=0.05) for part, vertices in VERTICES.items()}
MASK = {"skin": np.arange(3, VERTICES["skin"]), "tongue": np.arange(VERTICES["tongue"])}
LIP_OPEN, EYE_CLOSE = random(2, VERTICES["skin"], 3, size=2)
BASIS = {
    part: np.tensordot(random(COEFFICIENTS[part], len(POSES[part]), size=0.6), POSES[part], 1)
    for part in VERTICES
}


def save_arrays(path: Path, arrays: dict[str, NDArray[np.generic]]) -> None:
    single = {
        name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in arrays.items()
    }
    np.savez(path, allow_pickle=False, **single)


def save_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value) + "\n")


def write_shapes(folder: Path) -> dict[str, dict[str, str]]:
    for part, names in SHAPES.items():
        arrays: dict[str, NDArray[np.generic]] = dict(zip(names, POSES[part], strict=True))
        arrays |= {"poseNames": np.array(["neutral", *names], dtype="S"), "neutral": POSE_NEUTRAL[part]}
        save_arrays(
            folder / f"bs_{part}.npz",
            arrays | ({"frontalMask": MASK[part].astype(np.int32)} if part == "skin" else {}),
        )
        settings = {
            **SOLVER,
            **LISTS[part],
            "numPoses": len(names),
            **({"templateBBSize": 53.45} if part == "skin" else {}),
        }
        save_json(folder / f"bs_{part}_config.json", {"blendshape_params": settings})
    return {part: {"config": f"bs_{part}_config.json", "data": f"bs_{part}.npz"} for part in SHAPES}


def smoothed(frames: Array, smoothing: float, fps: float) -> Array:
    frames = frames.copy()
    for _ in range(2):
        for n in range(1, len(frames)):
            frames[n] = frames[n - 1] + (1 - 0.5 ** (1 / fps / smoothing)) * (frames[n] - frames[n - 1])
    return frames


def posed(deltas: dict[str, Array], fps: float) -> dict[str, Array]:
    c, y = CONFIG, NEUTRAL["skin"][:, 1:2]
    d = (
        c["skin_strength"] * deltas["skin"]
        - c["eyelid_open_offset"] * EYE_CLOSE
        + c["lip_open_offset"] * LIP_OPEN
    )
    m = 1 / (1 + np.exp(((y - y.min()) / np.ptp(y) - c["face_mask_level"]) / c["face_mask_softness"]))
    upper, lower = (
        c[f"{band}_face_strength"] * smoothed(d, c[f"{band}_face_smoothing"], fps)
        for band in ("upper", "lower")
    )
    tongue = c["tongue_strength"] * deltas["tongue"] + [
        0,
        c["tongue_height_offset"],
        c["tongue_depth_offset"],
    ]
    return {"skin": NEUTRAL["skin"] + (1 - m) * upper + m * lower, "tongue": NEUTRAL["tongue"] + tongue}


def solved(part: str, frames: Array) -> Array:
    l1, l2, lt, ls = SOLVER.values()
    lists = {key: np.array(values) for key, values in LISTS[part].items()}
    active = lists["bsSolveActivePoses"] == 1
    d, count = POSES[part][active][:, MASK[part]].reshape(active.sum(), -1).T, active.sum()
    scale = (np.linalg.norm(np.ptp(POSE_NEUTRAL[part], axis=0)) / (53.45 if part == "skin" else 54.7)) ** 2
    symmetry = np.zeros((1, count))
    mirrored, cancelling = (
        np.flatnonzero(lists[f"bsSolve{kind}Poses"][active] >= 0) for kind in ("Symmetry", "Cancel")
    )
    symmetry[0, mirrored] = [1, -1][: len(mirrored)]
    a = d.T @ d + scale * (
        0.25 * l1**2 + (10 * l2 + 100 * lt) * np.eye(count) + 10 * ls * symmetry.T @ symmetry
    )
    weights, w = np.zeros((len(frames), len(active))), np.zeros(count)
    for n, frame in enumerate(frames):
        b = d.T @ (frame - POSE_NEUTRAL[part])[MASK[part]].ravel() + scale * lt * w
        w = lsq_linear(a, b, (0, 1), method="bvls").x
        if len(cancelling):
            upper_bounds = np.ones(count)
            upper_bounds[cancelling[int(w[cancelling[0]] >= w[cancelling[1]])]] = 1e-12
            w = lsq_linear(a, b, (0, upper_bounds), method="bvls").x
        weights[n, active] = w
    return np.asarray(weights * lists["bsWeightMultipliers"] + lists["bsWeightOffsets"])


def write_expected(folder: Path, deltas: dict[str, Array], fps: float) -> None:
    weights = np.concatenate([solved(part, frames) for part, frames in posed(deltas, fps).items()], axis=1)
    weights[:, 4] += weights[:, 5]
    times = np.arange(SAMPLES // 320) / 50
    curves = np.stack([np.interp(times, np.arange(len(weights)) / fps, curve) for curve in weights.T], axis=1)
    save_arrays(folder / "expected.npz", {"curves": curves})
    print(folder.name, "means", curves.mean(0).round(2), "spreads", curves.std(0).round(2))


def window(start: int, length: int) -> NDArray[np.float32]:
    audio = np.pad(test_audio(SAMPLES) * np.float32(CONFIG["input_strength"]), 40_000)
    return audio[40_000 + start :][:length]


def regression(folder: Path) -> None:
    g = Graph(4)
    x = g.conv("input", [4, 1, 400], [320])
    x = g.attend(
        g.op("Transpose", g.gelu(g.op("InstanceNormalization", x, np.ones(4), g.random(4))), perm=[0, 2, 1]),
        4,
    )
    loudness = g.op("Mul", g.op("ReduceSum", g.op("Mul", "input", "input"), [2], keepdims=0), 0.02)
    x = g.op("LeakyRelu", g.conv(g.op("Unsqueeze", x, [1]), [2, 1, 3, 4], [2, 1]))
    x = g.op("Concat", g.op("Flatten", x), loudness, g.op("Flatten", "emotion"), axis=1)
    g.op("Unsqueeze", g.op("Gemm", x, g.random(24 + 1 + 26, 34, size=0.12)), [1], out="result")
    inputs: list[Port] = [("input", FLOAT, ["B", 1, 8320]), ("emotion", FLOAT, ["B", 1, 26])]
    g.save(folder / "network.onnx", inputs, [("result", FLOAT, ["B", 1, 34])], opset=14)

    vectors = random(9, 16, size=1)
    shots = {
        "emo_spec_names": np.array(["a", "calm"], dtype="S"),
        "emo_spec_start": np.array([0, 4], np.int32),
    }
    save_arrays(
        folder / "implicit_emo_db.npz",
        {"emo_db": vectors, "emo_spec_size": np.array([4, 5], np.int32), **shots},
    )
    data = {
        f"shapes_{kind}_{part}": arrays[part]
        for kind, arrays in [("mean", NEUTRAL), ("matrix", BASIS)]
        for part in VERTICES
    }
    save_arrays(
        folder / "model_data.npz",
        {**data, "lip_open_pose_delta": LIP_OPEN, "eye_close_pose_delta": EYE_CLOSE},
    )
    save_json(folder / "model_config.json", {"config": {**CONFIG, "source_shot": "calm"}})
    params = {
        "implicit_emotion_len": 16,
        "default_emotion": EMOTION,
        "result_jaw_size": 15,
        "result_eyes_size": 4,
    }
    params |= {f"num_shapes_{part}": count for part, count in COEFFICIENTS.items()}
    audio = {"buffer_len": 8320, "buffer_ofs": 4160, "samplerate": 16000}
    save_json(
        folder / "network_info.json", {"id": {"type": "regression"}, "params": params, "audio_params": audio}
    )
    index = {
        "modelConfigPath": "model_config.json",
        "modelDataPath": "model_data.npz",
        "emotionDatabasePath": "implicit_emo_db.npz",
    }
    save_json(
        folder / "model.json",
        {
            "networkInfoPath": "network_info.json",
            "networkPath": "network.trt",
            **index,
            "blendshapePaths": write_shapes(folder),
        },
    )

    session, emotion = (
        InferenceSession(folder / "network.onnx"),
        np.array([[[*vectors[6], *EMOTION]]], np.float32),
    )
    centres = [n * 16000 // 30 for n in range(200) if n * 16000 / 30 < SAMPLES]
    result = np.array(
        [
            session.run(None, {"input": window(c - 4160, 8320)[None, None], "emotion": emotion})[0][0, 0]
            for c in centres
        ]
    )
    write_expected(
        folder,
        {
            "skin": np.tensordot(result[:, :12], BASIS["skin"], 1),
            "tongue": np.tensordot(result[:, 12:15], BASIS["tongue"], 1),
        },
        30,
    )


def diffusion(folder: Path) -> None:
    g = Graph(5)
    x = g.op(
        "Softplus",
        g.conv(g.op("Unsqueeze", "window", [1]), [4, 1, 306], [266], size=1.5),
    )
    actor = g.op("Gather", g.random(2, 4, 1), g.op("Gather", g.op("NonZero", "identity"), 1))
    emotion = g.op("MatMul", g.op("ReduceMean", "emotion", axes=[1], keepdims=0), g.random(10, 4))
    x = g.op("Transpose", g.op("Add", g.op("Add", x, actor), g.op("Unsqueeze", emotion, [2])), perm=[2, 0, 1])
    state = "input_latents"
    for step, layer in np.ndindex(2, 2):
        before = g.op("Slice", g.op("Gather", "input_latents", step), [layer], [layer + 1], [0])
        weights = [g.random(1, 12, 4, size=0.7) for _ in range(2)]
        # The gate is slow, so that the previous window's state still affects the frames that are kept.
        bias = np.array([[2.5, 2.5] + [0.0] * 22])
        outputs = f"y{step}{layer} h{step}{layer}"
        y = g.op("GRU", x, *weights, bias, "", before, out=outputs, hidden_size=4, linear_before_reset=1)
        x, state = (
            g.op("Add", x, g.op("Squeeze", y, [1])),
            g.op("ScatterND", state, [[step, layer]], f"h{step}{layer}"),
        )
    g.op("Identity", state, out="output_latents")
    # Random generators differ, so the output depends only on the noise's variance.
    x = g.op(
        "Add",
        g.op("Transpose", x, perm=[1, 0, 2]),
        g.op("Mul", g.op("ReduceMean", g.op("Mul", "noise", "noise"), keepdims=0), 0.02),
    )
    x = g.op("Where", g.op("Less", x, 0.0), g.op("Tanh", x), x)
    offsets = np.concatenate(
        [BASIS["skin"][:4].reshape(4, -1), random(4, OUTPUTS - 3 * VERTICES["skin"], size=1)], axis=1
    )
    g.op("MatMul", x, 0.4 * offsets, out="prediction")
    latents: list[int | str] = [2, 2, "B", 4]
    inputs: list[Port] = [
        ("window", FLOAT, ["B", 16000]),
        ("identity", FLOAT, ["B", 2]),
        ("emotion", FLOAT, ["B", 30, 10]),
    ]
    inputs += [("input_latents", FLOAT, latents), ("noise", FLOAT, ["B", 3, 60, OUTPUTS])]
    g.save(
        folder / "network.onnx",
        inputs,
        [("prediction", FLOAT, ["B", 60, OUTPUTS]), ("output_latents", FLOAT, latents)],
        opset=14,
    )

    data = {f"neutral_{part}": vertices.ravel() for part, vertices in NEUTRAL.items()}
    save_arrays(
        folder / "model_data.npz",
        {**data, "lip_open_pose_delta": LIP_OPEN, "eye_close_pose_delta": EYE_CLOSE},
    )
    save_json(folder / "model_config_One.json", {"config": {**CONFIG, "skin_strength": 0.5}})
    save_json(folder / "model_config_Two.json", {"config": CONFIG})
    params = {
        "identities": ["One", "Two"],
        "default_emotion": EMOTION,
        "skin_size": 90,
        "tongue_size": 15,
        "jaw_size": 15,
        "eyes_size": 4,
        "num_diffusion_steps": 2,
        "num_gru_layers": 2,
        "gru_latent_dim": 4,
        "num_frames_left_truncate": 15,
        "num_frames_center": 30,
        "num_frames_right_truncate": 15,
    }
    audio = dict.fromkeys(["buffer_len", "padding_left", "padding_right", "samplerate"], 16000)
    save_json(
        folder / "network_info.json", {"id": {"type": "diffusion"}, "params": params, "audio_params": audio}
    )
    index = {
        "modelConfigPaths": ["model_config_One.json", "model_config_Two.json"],
        "modelDataPaths": ["model_data.npz"] * 2,
    }
    save_json(
        folder / "model.json",
        {
            "networkInfoPath": "network_info.json",
            "networkPath": "network.trt",
            **index,
            "blendshapePaths": [write_shapes(folder)] * 2,
        },
    )

    session = InferenceSession(folder / "network.onnx")
    frames: dict[int, Array] = {}
    feed = {
        "identity": np.array([[0, 1]]),
        "emotion": np.tile(EMOTION, (1, 30, 1)),
        "input_latents": np.zeros((2, 2, 1, 4)),
    }
    for k in range(8):
        feed |= {
            "window": window(8000 * k - 16000, 16000)[None],
            "noise": rng.standard_normal((1, 3, 60, OUTPUTS)),
        }
        prediction, feed["input_latents"] = session.run(
            None, {name: value.astype(np.float32) for name, value in feed.items()}
        )
        frames |= {30 * k + f - 45: prediction[0, 15 + f] for f in range(30)}
    kept = np.array([frames[n] for n in range(200) if n * 16000 / 60 < SAMPLES], np.float64)
    write_expected(
        folder, {"skin": kept[:, :90].reshape(-1, 30, 3), "tongue": kept[:, 90:105].reshape(-1, 5, 3)}, 60
    )


if __name__ == "__main__":
    regression(MODELS / "regression")
    diffusion(MODELS / "diffusion")
