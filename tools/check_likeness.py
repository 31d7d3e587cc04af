"""Compares drawings of a rig with the frames of video that they match, as MediaPipe sees them.

usage: check_likeness.py FOLDER...

The `likeness` example writes each folder. This needs mediapipe 0.10.14, and Pillow.
"""

import json
import sys
from pathlib import Path

import numpy as np
from mediapipe.python.solutions import face_mesh
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Array = NDArray[np.float64]

EDGES = {
    "outline": face_mesh.FACEMESH_FACE_OVAL,
    "eyes": face_mesh.FACEMESH_LEFT_EYE | face_mesh.FACEMESH_RIGHT_EYE,
    "nose": face_mesh.FACEMESH_NOSE,
    "lips": face_mesh.FACEMESH_LIPS,
}
PARTS = {name: sorted({point for edge in edges for point in edge}) for name, edges in EDGES.items()}
PUPILS = (468, 473)
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def find_points(mesh: face_mesh.FaceMesh, picture: Image.Image) -> Array | None:
    faces = mesh.process(np.asarray(picture)).multi_face_landmarks
    return (
        np.array([(p.x * picture.width, p.y * picture.height) for p in faces[0].landmark]) if faces else None
    )


def to_lab(picture: Image.Image) -> Array:
    srgb = np.asarray(picture) / 255
    xyz = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92) @ TO_XYZ.T / TO_XYZ.sum(1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def compare(mesh: face_mesh.FaceMesh, video: Image.Image, drawing: Image.Image) -> dict[str, float] | None:
    """Distances are in percent of that between the pupils. The pictures are not aligned again."""
    true, drawn = find_points(mesh, video), find_points(mesh, drawing)
    if true is None or drawn is None:
        return None
    errors = 100 * np.linalg.norm(true - drawn, axis=1) / np.linalg.norm(true[PUPILS[0]] - true[PUPILS[1]])
    figures = {name: float(errors[points].mean()) for name, points in PARTS.items()}
    figures["all"] = float(errors[sum(PARTS.values(), [])].mean())
    outline, mask = true[PARTS["outline"]], Image.new("1", video.size)
    around = np.argsort(np.arctan2(*(outline - outline.mean(0)).T))
    ImageDraw.Draw(mask).polygon([(x, y) for x, y in outline[around]], fill=1)
    differences = (to_lab(video) - to_lab(drawing))[np.asarray(mask)]
    figures["delta_e"] = float(np.linalg.norm(differences, axis=1).mean())
    figures["delta_e_of_mean"] = float(np.linalg.norm(differences.mean(0)))
    return figures


def main(folders: list[Path]) -> None:
    with face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True) as mesh:
        for folder, kind in ((folder, kind) for folder in folders for kind in ("rig", "bare")):
            videos = sorted(folder.glob("*-video.png"))
            pairs = [(Image.open(v), Image.open(v.with_name(v.name.replace("video", kind)))) for v in videos]
            rows = [row for pair in pairs if (row := compare(mesh, *pair))]
            means = {key: round(float(np.mean([row[key] for row in rows])), 2) for key in rows[0]}
            print(json.dumps({"folder": folder.name, "drawing": kind, "frames": len(rows), **means}))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
