"""Imports a performance from alive into Blender, with its frame rate, length and audio.

alive copies this file beside each GLB: `line.blender.py` imports `line.glb`. Open it in Blender's
text editor and run it, or start `blender --python line.blender.py`.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np


def script_path() -> Path:
    # In the text editor, __file__ is not the script's path on disk.
    text = getattr(bpy.context.space_data, "text", None)
    return Path(bpy.path.abspath(text.filepath) if text else __file__).resolve()


def read_json(glb: Path) -> Any:  # noqa: ANN401
    with glb.open("rb") as file:
        (length,) = struct.unpack("<12xI4x", file.read(20))
        return json.loads(file.read(length))


def curves_of(action: bpy.types.Action) -> Iterator[bpy.types.FCurve]:
    if hasattr(action, "fcurves") and not getattr(action, "layers", None):
        yield from action.fcurves
    for layer in getattr(action, "layers", ()):
        for strip in layer.strips:
            for bag in strip.channelbags:
                yield from bag.fcurves


def main() -> None:
    script = script_path()
    glb = script.with_name(script.name.removesuffix(".blender.py"))
    glb = glb if glb.suffix == ".vrm" else glb.with_name(glb.name + ".glb")
    if not glb.exists():
        raise FileNotFoundError(f"{glb}: is missing. Keep the script beside its GLB, under the same name")
    document, scene = read_json(glb), bpy.context.scene
    extras, ours = document["asset"]["extras"], document["animations"][0]["name"]
    scene.render.fps = round(extras["fps"])
    scene.render.fps_base = scene.render.fps / extras["fps"]
    scene.frame_start, scene.frame_end = 0, extras["frames"] - 1
    scene.sync_mode = "AUDIO_SYNC"

    # The start-up file's cube would hide the head.
    if not bpy.data.is_saved and not bpy.data.is_dirty and "Cube" in scene.objects:
        scene.objects["Cube"].hide_viewport = scene.objects["Cube"].hide_render = True

    # Importers before Blender 3.5 use a name that NumPy has since dropped.
    vars(np).setdefault("bool", bool)
    actions, keys = set(bpy.data.actions), set(bpy.data.shape_keys)
    bpy.ops.import_scene.gltf(filepath=str(glb))
    for key in set(bpy.data.shape_keys) - keys:
        for block in key.key_blocks:
            block.slider_min, block.slider_max = -1.0, 2.0
    # Some versions place keyframes at the rounded frame rate, so they drift at 29.97 fps.
    for action in set(bpy.data.actions) - actions:
        for curve in curves_of(action):
            # The avatar's own animations keep their times.
            if not action.name.startswith(ours) or len(curve.keyframe_points) != extras["frames"]:
                continue
            coordinates = np.empty(2 * len(curve.keyframe_points), np.float32)
            curve.keyframe_points.foreach_get("co", coordinates)
            coordinates[::2] = np.arange(len(curve.keyframe_points))
            curve.keyframe_points.foreach_set("co", coordinates)
            curve.update()

    editor = scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    channel = 1 + max((strip.channel for strip in strips), default=0)
    strips.new_sound(glb.stem, str(glb.with_name(extras["sound"])), channel, 0)
    scene.frame_set(0)


if __name__ == "__main__":
    main()
