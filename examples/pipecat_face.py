"""A Pipecat processor that makes an `alive studio` face speak. It needs `pip install websockets`.

    face = AliveFace("ws://127.0.0.1:7347/api/faces/base/socket?token=TOKEN")
    Pipeline([transport.input(), stt, llm, tts, face, transport.output()])

It holds the speech back until the face has reached it. It also sends the transport a message with the
face's ARKit weights, 60 times a second.
"""

import asyncio
import json
from collections import deque
from collections.abc import Callable

from pipecat.frames.frames import (
    EndFrame,
    Frame,
    InterruptionFrame,
    OutputAudioRawFrame,
    OutputTransportMessageUrgentFrame,
    StartFrame,
    SystemFrame,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from websockets.asyncio.client import connect

# Sound is passed on this early, so that the transport never runs out.
LEAD_SECONDS = 0.05


class AliveFace(FrameProcessor):  # type: ignore[misc, unused-ignore]
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url + "&weights=arkit"
        self.listener: asyncio.Task[None] | None = None
        # Each held frame has the position in the stream at which it is due.
        self.held: deque[tuple[float, Frame]] = deque()
        self.turn, self.stream, self.sent_seconds = 0, None, 0.0
        # How much had been played when the user last interrupted.
        self.played_seconds = 0.0

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, StartFrame):
            self.socket = await connect(self.url, proxy=None)
            await self.push_frame(frame, direction)
            self.listener = self.create_task(self.listen())
        elif isinstance(frame, InterruptionFrame):
            self.forget_stream(keep=lambda held: isinstance(held, EndFrame))
            await self.send(type="interrupt", id="interrupt")
            await self.push_frame(frame, direction)
        elif isinstance(frame, SystemFrame) or direction == FrameDirection.UPSTREAM:
            await self.push_frame(frame, direction)
        else:
            self.held.append((self.sent_seconds, frame))
            if isinstance(frame, OutputAudioRawFrame):
                await self.speak(frame)
            await self.release(float("-inf"))

    def forget_stream(self, keep: Callable[[Frame], bool]) -> None:
        self.held = deque((0.0, held) for _, held in self.held if keep(held))
        self.turn, self.stream, self.sent_seconds = self.turn + 1, None, 0.0

    async def speak(self, frame: OutputAudioRawFrame) -> None:
        """One stream serves until the next interruption. It waits whenever it runs out of sound."""
        if self.sent_seconds == 0:
            await self.send(type="begin", id=self.turn, rate=frame.sample_rate)
        self.sent_seconds += len(frame.audio) / 2 / frame.sample_rate
        await self.socket.send(frame.audio)

    async def release(self, position: float) -> None:
        """Frames that are not sound wait only for the sound before them."""
        while self.held:
            due, frame = self.held[0]
            if isinstance(frame, OutputAudioRawFrame) and due > position + LEAD_SECONDS:
                return
            await self.push_frame(self.held.popleft()[1])

    async def listen(self) -> None:
        async for text in self.socket:
            message = json.loads(text)
            if message["type"] == "frame":
                playing = [speech["seconds"] for speech in message["speech"] if speech["id"] == self.stream]
                await self.release(max(playing, default=float("-inf")))
                await self.push_frame(OutputTransportMessageUrgentFrame({"weights": message["weights"]}))
            elif message["type"] == "error":
                await self.push_error(message["error"], fatal=True)
            elif message["type"] == "finished" and message["speech"] == self.stream:
                # Another client has hushed the face.
                self.forget_stream(keep=lambda held: not isinstance(held, OutputAudioRawFrame))
            elif message.get("id") == self.turn:
                self.stream = message["speech"]
            elif message.get("id") == "interrupt":
                self.played_seconds = message["played"]
        await self.push_error("alive studio closed the socket", fatal=True)

    async def send(self, **command: object) -> None:
        await self.socket.send(json.dumps(command))

    async def cleanup(self) -> None:
        await super().cleanup()
        if self.listener:
            await self.cancel_task(self.listener)
            await self.socket.close()
