"""Runs examples/pipecat_face.py in a real Pipecat pipeline, and prints what came out as JSON.

usage: check_pipecat.py SOCKET_URL SPEECH.wav

The first turn sends the speech in one burst, and is interrupted. The second sends two bursts with a gap.
"""

import asyncio
import json
import sys
import time
import wave
from pathlib import Path

from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.runner import PipelineRunner
from pipecat.pipeline.task import PipelineParams, PipelineTask
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from pipecat_face import AliveFace  # noqa: E402


class Loudspeaker(BaseOutputTransport):  # type: ignore[misc, unused-ignore]
    """Plays in real time, as a sound card would, and keeps what it was given."""

    def __init__(self) -> None:
        super().__init__(TransportParams(audio_out_enabled=True, audio_out_end_silence_secs=0))
        self.sound, self.free_at = b"", 0.0
        # Each entry has the seconds of sound that had been played, and the jaw's weight then.
        self.jaw: list[tuple[float, float]] = []

    def played_seconds(self) -> float:
        return float(len(self.sound) / 2 / self.sample_rate - max(self.free_at - time.monotonic(), 0))

    async def start(self, frame: frames.StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame: frames.OutputAudioRawFrame) -> bool:
        await asyncio.sleep(self.free_at - time.monotonic() - 0.01)
        self.free_at = max(self.free_at, time.monotonic()) + len(frame.audio) / 2 / self.sample_rate
        self.sound += frame.audio
        return True

    async def send_message(self, frame: frames.OutputTransportMessageUrgentFrame) -> None:
        self.jaw.append((self.played_seconds(), frame.message["weights"]["jawOpen"]))


def burst(sound: bytes, rate: int) -> list[frames.Frame]:
    chunks = [frames.TTSAudioRawFrame(sound[at : at + 3000], rate, 1) for at in range(0, len(sound), 3000)]
    return [frames.TTSStartedFrame(), *chunks, frames.TTSStoppedFrame()]


async def main(url: str, path: str) -> None:
    with wave.open(path) as file:
        rate, sound = file.getframerate(), file.readframes(file.getnframes())
    face, speaker = AliveFace(url), Loudspeaker()
    params = PipelineParams(audio_out_sample_rate=rate)
    task = PipelineTask(Pipeline([face, speaker]), params=params, enable_rtvi=False)
    running = asyncio.create_task(PipelineRunner(handle_sigint=False).run(task))

    await task.queue_frames(burst(sound * 10, rate))
    while len(speaker.sound) < 2 * rate and not running.done():
        await asyncio.sleep(0.01)
    await task.queue_frame(frames.InterruptionFrame())
    await asyncio.sleep(1)
    report = {"heard": speaker.played_seconds(), "played": face.played_seconds, "rest": speaker.jaw[-1][1]}

    speaker.sound, speaker.jaw = b"", []
    await task.queue_frames(burst(sound, rate))
    await asyncio.sleep(len(sound) / 2 / rate + 1)
    first_jaw = list(speaker.jaw)
    await task.queue_frames([*burst(sound, rate), frames.EndFrame()])
    await running
    share = len(speaker.sound) / len(sound)
    is_intact = speaker.sound.startswith(sound[:-4000])
    print(json.dumps({**report, "copies": share, "is_intact": is_intact, "jaw": first_jaw}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
