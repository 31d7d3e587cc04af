"""Imports a GLB with the script beside it, and measures it against the same performance as `.npz`.

    blender -b --factory-startup --python-exit-code 1 --python check_in_blender.py -- line.glb line.npz

Its last line of its own is JSON.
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
    """In our axes, with y up."""
    graph, parts = bpy.context.evaluated_depsgraph_get(), []
    for own in objects:
        mesh, place = own.evaluated_get(graph).data, np.array(own.matrix_world)
        points = np.empty(3 * len(mesh.vertices), np.float32)
        mesh.vertices.foreach_get("co", points)
        parts.append(points.reshape(-1, 3) @ place[:3, :3].T + place[:3, 3])
    turned: NDArray[np.float64] = np.concatenate(parts)[:, [0, 2, 1]] * [1, 1, -1]
    return turned


def main(glb: Path, npz: Path) -> None:
    runpy.run_path(str(glb.with_suffix(".blender.py")), run_name="__main__")
    scene, ours = bpy.context.scene, np.load(npz)["verts"]
    objects = [
        own for own in scene.objects if own.type == "MESH" and own.visible_get() and own.data.materials
    ]
    frames, theirs = np.linspace(0, len(ours) - 1, CHECKED_FRAMES).astype(int), []
    for frame in frames:
        scene.frame_set(int(frame))
        theirs.append(vertices(objects))

    # Blender numbers vertices anew, so each is held against the one point that it follows best.
    tree = KDTree(ours.shape[1])
    for number, point in enumerate(ours[0]):
        tree.insert(point, number)
    tree.balance()
    near = np.array([[found[1] for found in tree.find_n(point, 6)] for point in theirs[0]])
    misses = np.linalg.norm(ours[frames][:, near] - np.array(theirs)[:, :, None], axis=-1)
    fps, editor = scene.render.fps / scene.render.fps_base, scene.sequence_editor
    sound = (editor.strips if hasattr(editor, "strips") else editor.sequences)[0]
    figures = {
        "worst_mm": 1000 * float(misses.max(axis=0).min(axis=1).max()),
        "moved_mm": 1000 * float(np.linalg.norm(np.array(theirs) - theirs[0], axis=-1).max()),
        "vertices": len(near),
        "fps": fps,
        "frames": scene.frame_end - scene.frame_start + 1,
        "sound_frames": sound.frame_final_duration,
        "images": sum(image.type == "IMAGE" and image.size[0] > 0 for image in bpy.data.images),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[-2]), Path(sys.argv[-1]))
