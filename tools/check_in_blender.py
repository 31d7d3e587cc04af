"""Imports a GLB with the script beside it, and compares it with the same performance as `.npz`.

    blender -b --factory-startup --python-exit-code 1 --python check_in_blender.py -- line.glb line.npz

It prints its results as one line of JSON.
"""

import json
import runpy
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils.kdtree import KDTree
from numpy.typing import NDArray

CHECKED_FRAMES = 12


def vertices(objects: list[bpy.types.Object]) -> NDArray[np.float64]:
    """Returns the posed vertices in alive's axes, with y up."""
    graph, parts = bpy.context.evaluated_depsgraph_get(), []
    for obj in objects:
        mesh, transform = obj.evaluated_get(graph).data, np.array(obj.matrix_world)
        positions = np.empty(3 * len(mesh.vertices), np.float32)
        mesh.vertices.foreach_get("co", positions)
        parts.append(positions.reshape(-1, 3) @ transform[:3, :3].T + transform[:3, 3])
    y_up: NDArray[np.float64] = np.concatenate(parts)[:, [0, 2, 1]] * [1, 1, -1]
    return y_up


def main(glb: Path, npz: Path) -> None:
    runpy.run_path(str(glb.with_suffix(".blender.py")), run_name="__main__")
    scene, expected = bpy.context.scene, np.load(npz)["verts"]
    objects = [
        obj for obj in scene.objects if obj.type == "MESH" and obj.visible_get() and obj.data.materials
    ]
    frames, actual = np.linspace(0, len(expected) - 1, CHECKED_FRAMES).astype(int), []
    for frame in frames:
        scene.frame_set(int(frame))
        actual.append(vertices(objects))

    # Blender renumbers vertices, so each is compared with the nearby vertex that matches it best.
    tree = KDTree(expected.shape[1])
    for index, point in enumerate(expected[0]):
        tree.insert(point, index)
    tree.balance()
    near = np.array([[found[1] for found in tree.find_n(point, 6)] for point in actual[0]])
    errors = np.linalg.norm(expected[frames][:, near] - np.array(actual)[:, :, None], axis=-1)
    fps, editor = scene.render.fps / scene.render.fps_base, scene.sequence_editor
    audio = (editor.strips if hasattr(editor, "strips") else editor.sequences)[0]
    results = {
        "worst_mm": 1000 * float(errors.max(axis=0).min(axis=1).max()),
        "moved_mm": 1000 * float(np.linalg.norm(np.array(actual) - actual[0], axis=-1).max()),
        "vertices": len(near),
        "fps": fps,
        "frames": scene.frame_end - scene.frame_start + 1,
        "sound_frames": audio.frame_final_duration,
        "images": sum(image.type == "IMAGE" and image.size[0] > 0 for image in bpy.data.images),
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[-2]), Path(sys.argv[-1]))
