"""Poses a face that alive has released. It needs NumPy and Python 3.9 or later, and nothing else.

    face = alive_face.load("checkpoints/me/face/releases/r1")
    vertices = face.pose(controls)  # Maps [..., controls] to [..., vertices, 3], in metres.

Every release holds a copy of this file, and in that copy `pose(controls)` poses that release.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Face", "ReleaseError", "load", "pose"]

Floats = NDArray[np.float64]
Arrays = Mapping[str, NDArray[Any]]

_NEWEST_FORMAT = 3
# Frames are posed in blocks of this size, to limit the working memory.
_BLOCK_FRAMES = 16
# The path is resolved on import, so that a promotion cannot change the face under a running program.
_MODULE_FOLDER = Path(__file__).resolve().parent


class ReleaseError(Exception):
    """A release is missing a part, has a modified part, or has a newer format."""


class Face:
    """A rig with its extra shapes. Lengths are in metres, with +y up and the face looking along +z.

    control_names  the order of the last axis of `controls`
    neutral        [vertices, 3]: the rig with every control at 0, without the extra shapes
    faces          [triangles, 3]
    uvs            [coordinates, 2] from the image's top left corner, or None
    uv_faces       [triangles, 3] into `uvs`, or None
    meshes         each mesh's name and its slice of the vertices
    manifest       the release's manifest
    """

    def __init__(
        self, manifest: Mapping[str, Any], tables: Mapping[str, Any], rig: Arrays, extra: Arrays
    ) -> None:
        self.manifest = manifest
        self.control_names: list[str] = [control["name"] for control in tables["controls"]]
        self.neutral: NDArray[np.float32] = rig["neutral"]
        self.faces: NDArray[np.int64] = rig["faces"].astype(np.int64)
        has_uvs = len(rig.get("uvs", ())) > 0
        self.uvs: NDArray[np.float32] | None = rig["uvs"] if has_uvs else None
        self.uv_faces: NDArray[np.int64] | None = rig["uv_faces"].astype(np.int64) if has_uvs else None
        spans = _slices([mesh["points"] for mesh in tables["meshes"]])
        self.meshes: list[tuple[str, slice]] = [(m["name"], spans[n]) for n, m in enumerate(tables["meshes"])]
        self._products = [(product["controls"], product["gain"]) for product in tables["products"]]
        self._shapes = _blend_shapes(rig)
        self._skeleton = _Skeleton(tables, rig) if tables["joints"] else None
        self._extra = extra

    def pose(self, controls: ArrayLike | Mapping[str, ArrayLike]) -> NDArray[np.float32]:
        """Returns the vertices for [..., controls] values, or for values by name with the others at 0."""
        values = self._by_name(controls) if isinstance(controls, Mapping) else np.asarray(controls, float)
        if values.shape[-1:] != (len(self.control_names),):
            raise ValueError(
                f"controls of the shape {values.shape} need a last axis of {len(self.control_names)}"
            )
        frames = values.reshape(-1, values.shape[-1])
        vertices = np.empty((len(frames), *self.neutral.shape), np.float32)
        for first in range(0, len(frames), _BLOCK_FRAMES):
            vertices[first : first + _BLOCK_FRAMES] = self._pose_block(frames[first : first + _BLOCK_FRAMES])
        return vertices.reshape(*values.shape[:-1], *self.neutral.shape)

    def _by_name(self, controls: Mapping[str, ArrayLike]) -> Floats:
        unknown = sorted(set(controls) - set(self.control_names))
        if unknown:
            raise ValueError(f"this rig has no controls named {unknown}; see control_names")
        columns = [np.asarray(controls.get(name, 0.0), float) for name in self.control_names]
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    def _pose_block(self, controls: Floats) -> Floats:
        unit = controls.clip(0.0, 1.0)
        products = [np.minimum(1.0, gain * unit[:, factors].prod(axis=1)) for factors, gain in self._products]
        inputs = np.column_stack([controls, *products])

        # Frames are the last axis here, so that a shape adds to whole rows.
        moved = np.repeat(self.neutral.astype(float)[:, :, None], len(controls), axis=2)
        for source, indices, offsets in self._shapes:
            if inputs[:, source].any():
                moved[indices] += offsets[:, :, None] * inputs[:, source]
        vertices = moved.transpose(2, 0, 1)
        if self._skeleton:
            vertices = self._skeleton.skin(vertices, inputs)

        extra = self._extra
        clipped = controls[:, extra["controls"]].clip(extra["ranges"][:, 0], extra["ranges"][:, 1])
        posed: Floats = extra["constant"] + np.tensordot(clipped @ extra["mix"].T, extra["shapes"], 1)
        posed += vertices
        return posed


class _Skeleton:
    def __init__(self, tables: Mapping[str, Any], rig: Arrays) -> None:
        joints, groups = tables["joints"], tables["joint_groups"]
        self._parents: list[int | None] = [joint["parent"] for joint in joints]
        self._translations = np.array([joint["translation"] for joint in joints])
        self._rotations = np.array([_quaternion_matrix(*joint["rotation_xyzw"]) for joint in joints])
        spans = _slices([len(group["outputs"]) * len(group["inputs"]) for group in groups])
        self._groups = [
            (g["inputs"], g["outputs"], rig["joint_values"][s].reshape(len(g["outputs"]), len(g["inputs"])))
            for g, s in zip(groups, spans)
        ]
        self._unbind = np.linalg.inv(self._to_world(np.zeros((1, len(joints), 9))))

        # Rows are padded to one length. A vertex with no joint uses an identity matrix after the last joint.
        sizes = rig["skin_sizes"]
        used = np.arange(max(1, sizes.max())) < sizes[:, None]
        self._joints, self._weights = np.full(used.shape, len(joints)), np.zeros(used.shape)
        self._joints[used], self._weights[used] = rig["skin_joints"], rig["skin_weights"]
        self._weights[sizes == 0, 0] = 1.0

    def skin(self, vertices: Floats, inputs: Floats) -> Floats:
        deltas = np.zeros((len(inputs), 9 * len(self._parents)))
        for sources, outputs, values in self._groups:
            deltas[:, outputs] = inputs[:, sources] @ values.T
        skinned = np.empty(vertices.shape)
        for frame, matrices in enumerate(self._to_world(deltas.reshape(len(inputs), -1, 9)) @ self._unbind):
            rows = np.concatenate([matrices, np.eye(4)[None]])[:, :3].reshape(-1, 12)
            blended = (self._weights[:, None] @ rows[self._joints]).reshape(-1, 3, 4)
            skinned[frame] = np.einsum("pij,pj->pi", blended[:, :, :3], vertices[frame]) + blended[:, :, 3]
        return skinned

    def _to_world(self, deltas: Floats) -> Floats:
        """Converts [frames, joints, 9] deltas from rest to [frames, joints, 4, 4] world transforms."""
        x, y, z = (_axis_rotation(axis, deltas[..., 3 + axis]) for axis in range(3))
        world = np.zeros((*deltas.shape[:2], 4, 4))
        world[..., :3, :3] = (self._rotations @ z @ y @ x) * (1.0 + deltas[..., None, 6:])
        world[..., :3, 3] = self._translations + deltas[..., :3]
        world[..., 3, 3] = 1.0
        for joint, parent in enumerate(self._parents):
            if parent is not None:
                world[:, joint] = world[:, parent] @ world[:, joint]
        return world


def load(folder: str | os.PathLike[str]) -> Face:
    """Loads a release's folder, or the current release under `checkpoints/<creator>` or its `face`."""
    face = Path(folder, "face") if Path(folder, "face").is_dir() else Path(folder)
    candidates = [face / "current", face]
    if (face / "current.txt").is_file() and not (face / "current").is_symlink():
        candidates.insert(0, face / "releases" / (face / "current.txt").read_text().strip())
    release = next((path.resolve() for path in candidates if (path / "motion/manifest.json").exists()), None)
    if release is None:
        raise ReleaseError(f"{folder}: holds no release. Give a folder that holds `motion` and `rig`")
    manifest = json.loads((release / "motion/manifest.json").read_bytes())
    if manifest.get("format_version", 1) > _NEWEST_FORMAT:
        raise ReleaseError(f"{release}: is of a later format. Use the alive_face.py that is in it")

    def read(name: str) -> bytes:
        data = (release / name).read_bytes() if (release / name).exists() else b""
        if hashlib.sha256(data).hexdigest() != manifest["files"].get(name):
            raise ReleaseError(f"{release / name}: is missing or altered. Copy the whole release again")
        return data

    rig, extra = (dict(np.load(io.BytesIO(read(f"rig/{name}.npz")))) for name in ("rig", "extra_shapes"))
    return Face(manifest, json.loads(read("rig/rig.json")), rig, extra)


def pose(controls: ArrayLike | Mapping[str, ArrayLike]) -> NDArray[np.float32]:
    """Calls `Face.pose` on the release that this file is in."""
    return _default_face().pose(controls)


@cache
def _default_face() -> Face:
    return load(_MODULE_FOLDER)


def _slices(sizes: ArrayLike) -> list[slice]:
    ends = np.cumsum(sizes, dtype=np.int64).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends)]


def _blend_shapes(rig: Arrays) -> list[tuple[int, NDArray[np.int64], NDArray[np.float32]]]:
    shapes = []
    for source, span in zip(rig["shape_inputs"], _slices(rig["shape_sizes"])):
        # Duplicate vertices are merged, because an indexed += would add only one of them.
        indices, rows = np.unique(rig["shape_points"][span].astype(np.int64), return_inverse=True)
        offsets = np.zeros((len(indices), 3), np.float32)
        np.add.at(offsets, rows, rig["shape_offsets"][span])
        shapes.append((int(source), indices, offsets))
    return shapes


def _axis_rotation(axis: int, radians: Floats) -> Floats:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((*radians.shape, 3, 3))
    matrices[..., axis, axis] = 1.0
    matrices[..., first, first] = matrices[..., second, second] = np.cos(radians)
    matrices[..., second, first], matrices[..., first, second] = np.sin(radians), -np.sin(radians)
    return matrices


def _quaternion_matrix(x: float, y: float, z: float, w: float) -> Floats:
    cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    matrix: Floats = np.eye(3) + 2.0 * (w * cross + cross @ cross)
    return matrix
