"""Drives a live face as a voice agent would: think, speak, listen. It needs `pip install websockets`.

python voice_agent.py ADDRESS CREATOR AUDIO

ADDRESS is the first line that `alive studio` prints.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import ProxyHandler, build_opener

from websockets.sync.client import ClientConnection, connect

CONVERSATION = "standard/vizij/conversation"


def write(face: ClientConnection, keys: dict[str, float]) -> None:
    face.send(json.dumps({"type": "write", "keys": keys}))


def frames(face: ClientConnection) -> Iterator[dict[str, Any]]:
    for message in map(json.loads, face):
        if message["type"] == "error":
            sys.exit(message["error"])
        if message["type"] == "frame":
            yield message


def main(address: str, creator: str, audio: str) -> None:
    studio = urlsplit(address)
    route = f"{studio.netloc}/api/faces/{quote(creator)}"
    with build_opener(ProxyHandler({})).open(f"http://{route}?{studio.query}") as response:
        names = json.load(response)["controls"]
    jaw = next((index for index, name in enumerate(names) if name.endswith("jawOpen")), 0)

    with connect(f"ws://{route}/socket?{studio.query}", proxy=None) as face:
        write(face, {f"{CONVERSATION}/user_speaking": 0, f"{CONVERSATION}/thinking": 1})
        face.send(Path(audio).read_bytes())
        next(frame for frame in frames(face) if frame["speech"])
        write(face, {f"{CONVERSATION}/thinking": 0, "standard/vizij/expression/happy": 0.4})
        for frame in frames(face):
            if not frame["speech"]:
                break
            print(f"{frame['speech'][0]['seconds']:5.2f} s", "#" * round(60 * frame["controls"][jaw]))
        write(face, {"standard/vizij/expression/happy": 0, f"{CONVERSATION}/user_speaking": 1})
        face.send(json.dumps({"type": "react", "kind": "nod"}))
        next(frame for frame in frames(face) if frame["owners"]["head_movement"] == "nod")


if __name__ == "__main__":
    main(*sys.argv[1:])
