"""Writes tests/flame: a tiny random model pickled as FLAME's files are, and VHAP's parameters for it.

It needs NumPy and SciPy. The expected vertices are posed here, with 4 x 4 matrices along the joint chain.
"""

import pickle
import struct
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_matrix
from scipy.spatial.transform import Rotation

VERTICES, TEETH, FRAMES, EXPRESSIONS = 5, 120, 4, 3
PARENTS = [-1, 0, 1, 1, 1]
Arrays = dict[str, Any]


class Ch:
    """Pickles as chumpy's wrapper does."""

    __module__ = "chumpy.ch"

    def __init__(self, x: NDArray[Any]) -> None:
        self.x, self._dirty_vars = x, {"x"}


class Python2Pickler(pickle._Pickler):
    """Python 2 has one type for text and bytes."""

    def save(self, value: object, save_persistent_id: bool = True) -> None:
        if isinstance(value, (str, bytes)):
            data = value.encode() if isinstance(value, str) else value
            self.write(pickle.BINSTRING + struct.pack("<i", len(data)) + data)  # type: ignore[attr-defined]
        else:
            super().save(value, save_persistent_id)  # type: ignore[misc]


def pose(model: Arrays, tracked: Arrays, frame: int) -> NDArray[np.float64]:
    vertices = model["v_template"] + model["shapedirs"] @ np.r_[tracked["shape"], tracked["expr"][frame]]
    vertices = vertices + (tracked["static_offset"][0] + tracked["dynamic_offset"][frame])[:VERTICES]
    joints = model["J_regressor"] @ vertices
    angles = np.concatenate(
        [tracked[key][frame] for key in ("rotation", "neck_pose", "jaw_pose", "eyes_pose")]
    )
    rotations = Rotation.from_rotvec(angles.reshape(5, 3)).as_matrix()
    vertices = vertices + model["posedirs"] @ (rotations[1:] - np.eye(3)).ravel()
    world = np.tile(np.eye(4), (5, 1, 1))
    for joint, parent in enumerate(PARENTS):
        world[joint, :3] = np.c_[rotations[joint], joints[joint] - (joints[parent] if joint else 0)]
        if joint:
            world[joint] = world[parent] @ world[joint]
    by_joint = np.einsum("jab,jpb->jpa", world[:, :3, :3], vertices - joints[:, None]) + world[:, None, :3, 3]
    posed: NDArray[np.float64] = np.einsum("pj,jpa->pa", model["weights"], by_joint)
    return posed + np.asarray(tracked["translation"][frame], np.float64)


def main() -> None:
    folder, rng = Path(__file__).parent.parent / "tests/flame", np.random.default_rng(1)
    folder.mkdir(exist_ok=True)

    def noise(size: float, *shape: int) -> NDArray[np.float32]:
        return rng.normal(0, size, shape).astype(np.float32)

    model: Arrays = {
        "J_regressor": rng.random((5, VERTICES)) * (rng.random((5, VERTICES)) < 0.5),
        "f": np.array([[0, 1, 2], [2, 3, 4]], np.uint32),
        "v_template": noise(0.1, VERTICES, 3).astype(float),
        "weights": np.asfortranarray(rng.dirichlet(np.ones(5), VERTICES)),
        "posedirs": noise(0.01, VERTICES, 3, 36).astype(">f4"),
        "shapedirs": noise(0.001, VERTICES, 3, 300 + EXPRESSIONS).astype(np.float16),
    }
    tracked: Arrays = {
        key: noise(0.3, FRAMES, 3) for key in ("rotation", "neck_pose", "jaw_pose", "translation")
    }
    tracked |= {
        "eyes_pose": noise(0.3, FRAMES, 6),
        "shape": noise(1, 300),
        "expr": noise(1, FRAMES, EXPRESSIONS),
        "static_offset": noise(0.01, 1, VERTICES + TEETH, 3),
        "dynamic_offset": noise(0.01, FRAMES, VERTICES + TEETH, 3),
        "timestep_id": np.array([f"{frame:06}" for frame in (9, 10, 20, 21)]),
    }
    np.savez(folder / "parameters.npz", posed=[pose(model, tracked, n) for n in range(FRAMES)], **tracked)
    np.savez_compressed(folder / "model.npz", **model)

    sys.modules["chumpy"] = sys.modules["chumpy.ch"] = types.ModuleType("chumpy.ch")
    vars(sys.modules["chumpy.ch"])["Ch"] = Ch
    newer = model | {"J_regressor": csc_matrix(model["J_regressor"]), "bs_style": "lbs"}
    older = newer | {"shapedirs": Ch(model["shapedirs"])}
    (folder / "protocol5.pkl").write_bytes(pickle.dumps(newer, 5))
    (folder / "protocol2.pkl").write_bytes(pickle.dumps(older, 2))
    with open(folder / "python2.pkl", "wb") as file:
        Python2Pickler(file, 2).dump(older)


if __name__ == "__main__":
    main()
