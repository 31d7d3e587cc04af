"""Runs MediaPipe Face Mesh on images from stdin: `track_face.py WIDTH HEIGHT`.

For each image, it reads one byte that is 1 to reset the tracker, and then the RGB bytes.
It writes the face count as one byte, and then 478 x 3 little-endian floats for each face, in image widths.
"""

import os
import sys
from itertools import chain
from operator import attrgetter
from types import ModuleType

MAX_FACES = 3


def main(width: int, height: int) -> None:
    # Libraries may print, so their output goes to stderr and only the results use the real stdout.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # MediaPipe imports these only to draw, and they would triple its size on disk.
    for name in ("cv2", "matplotlib", "matplotlib.pyplot"):
        sys.modules[name] = ModuleType(name)
    # This prevents imports from the folder that alive was started in.
    sys.path[:] = filter(None, sys.path)
    import numpy as np
    from mediapipe.python.solutions.face_mesh import FaceMesh

    with FaceMesh(max_num_faces=MAX_FACES, refine_landmarks=True) as mesh:
        size = 1 + 3 * width * height
        while len(message := sys.stdin.buffer.read(size)) == size:
            if message[0]:
                # The tracker keeps only the last image's faces, and `reset` would load its models again.
                mesh.process(np.zeros((height, width, 3), np.uint8))
            image = np.frombuffer(message, np.uint8, offset=1).reshape(height, width, 3)
            faces = mesh.process(image).multi_face_landmarks or []
            points = map(attrgetter("x", "y", "z"), chain.from_iterable(face.landmark for face in faces))
            vertices = np.fromiter(chain.from_iterable(points), float).reshape(-1, 3)
            vertices[:, 1] = vertices[:, 1] * height / width
            results.write(bytes([len(faces)]) + vertices.astype("<f4").tobytes())
            results.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
