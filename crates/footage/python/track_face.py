"""Runs MediaPipe Face Mesh on pictures from stdin: `track_face.py WIDTH HEIGHT`.

In, for each picture: a byte that is 1 to forget the pictures before it, and its RGB bytes.
Out: a byte with the number of faces, and for each 478 x 3 little-endian floats, in picture widths.
"""

import os
import sys
from types import ModuleType

MOST_FACES = 3


def main(width: int, height: int) -> None:
    # Libraries may print, so the answers get the real stdout to themselves.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # MediaPipe imports these only to draw, and they would triple its size on disk.
    for name in ("cv2", "matplotlib", "matplotlib.pyplot"):
        sys.modules[name] = ModuleType(name)
    # Nothing is to be imported from the folder that alive was started in.
    sys.path[:] = filter(None, sys.path)
    import numpy as np
    from mediapipe.python.solutions.face_mesh import FaceMesh

    with FaceMesh(max_num_faces=MOST_FACES, refine_landmarks=True) as mesh:
        size = 1 + 3 * width * height
        while len(message := sys.stdin.buffer.read(size)) == size:
            if message[0]:
                mesh.reset()
            picture = np.frombuffer(message, np.uint8, offset=1).reshape(height, width, 3)
            faces = mesh.process(picture).multi_face_landmarks or []
            points = [(p.x, p.y * height / width, p.z) for face in faces for p in face.landmark]
            answers.write(bytes([len(faces)]) + np.array(points, "<f4").tobytes())
            answers.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
