"""Decodes alive's datagrams with pylivelinkface or python-osc, and prints them as JSON.

usage: decode_packets.py livelink|vmc PACKETS.json

The file holds a list of datagrams, each a list of bytes.
"""

import json
import sys
from pathlib import Path
from typing import Any

from pylivelinkface import FaceBlendShape, PyLiveLinkFace
from pythonosc.osc_packet import OscPacket


def live_link(packets: list[bytes]) -> list[dict[str, Any]]:
    def decode(packet: bytes) -> dict[str, Any]:
        has_face, face = PyLiveLinkFace.decode(packet)
        values = {shape.name: face.get_blendshape(shape) for shape in FaceBlendShape}
        return {"has_face": has_face, "subject": face.name, "fps": face.fps, "values": values}

    return [decode(packet) for packet in packets]


def vmc(packets: list[bytes]) -> list[dict[str, Any]]:
    """Returns the named values of each frame, which ends with its Apply."""
    frames: list[dict[str, Any]] = [{}]
    for message in (timed.message for packet in packets for timed in OscPacket(packet).messages):
        if message.address == "/VMC/Ext/Blend/Apply":
            frames.append({})
        elif message.address in ("/VMC/Ext/Blend/Val", "/VMC/Ext/Bone/Pos"):
            frames[-1][message.params[0]] = message.params[1:]
        else:
            frames[-1][message.address] = message.params
    return frames[:-1]


if __name__ == "__main__":
    decoder = {"livelink": live_link, "vmc": vmc}[sys.argv[1]]
    print(json.dumps(decoder([bytes(packet) for packet in json.loads(Path(sys.argv[2]).read_text())])))
