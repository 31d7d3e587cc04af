"""Makes the voice detector's training clips, as band powers.

usage: prepare.py WORK_DIR

It fetches the Debian (bookworm) packages below into WORK_DIR/pkg, and writes WORK_DIR/*.npz.
It takes apt-get, dpkg, ffmpeg, espeak-ng, numpy, scipy, soundfile and tinysoundfont.
"""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import tinysoundfont
from scipy import fft, signal
from sounds import (
    RATE,
    Rng,
    Sound,
    coloured_noise,
    read,
    read_g722,
    resample,
    reverberate,
    say,
    trim,
    whisper,
)

# Each package's copyright file has the details.
LICENCES = {
    "asterisk-core-sounds-en-g722": "CC-BY-SA-3.0",
    "asterisk-core-sounds-it-g722": "CC-BY-3.0",
    "asterisk-core-sounds-ru-g722": "CC-BY-3.0",
    "fillets-ng-data": "GPL-2+",
    "fillets-ng-data-cs": "GPL-2+",
    "fillets-ng-data-nl": "GPL-2+",
    "hyperrogue-music": "CC-BY-SA-3.0 and CC-BY-SA-4.0",
    "klettres-data": "GPL-2+",
    "ktuberling-data": "GPL-2+",
    "supertux-data": "GPL-2+ and CC-BY-SA",
    "timgm6mb-soundfont": "GPL-2",
    "wesnoth-1.16-music": "GPL-2+",
}
ELECTRONIC = "a7xpg gunroar mu-cade noiz2sa parsec47 rrootage titanion torus-trooper tumiki-fighters".split()
BAND_LICENCES = {f"{game}-data": "BSD-2-Clause" for game in ELECTRONIC} | {
    "drascula-music": "Drascula licence (permissive)",
    "starfighter-data": "CC-BY-3.0, CC-BY-SA-3.0, GPL-2+ and GPL-3+",
    "xmoto-data": "GPL-2+",
}
# The other languages are kept for evaluation.
LANGUAGES = "ar ca cs da es fi hu it lt ml nds nl nn ru sr sv uk".split()
ESPEAK_LANGUAGES = "en en-us en en-us en-gb-x-rp de fr es it pl cmn hi".split()
ESPEAK_VARIANTS = ["", "", "", "+whisper", "+whisper", "+whisperf"] + [
    f"+{name}"
    for name in "m1 m2 m4 m5 m6 f1 f2 f5 klatt klatt2 klatt3 croak Annie Andy linda grandma max".split()
]
ONSETS = ",,,b,d,f,g,h,j,k,l,m,n,p,r,s,t,v,w,y,z,sh,ch,th,st,pl,tr,sk,br".split(",")
VOWELS = "a e i o u a e i o u ee oo ay ow oy igh ar or er".split()
CODAS = ",,,,,t,t,p,ck,d,b,g,s,z,f,n,m,ng,ll,sh,tch,st,nd,ps".split(",")
EFFECTS = "brick coin crack crystallo dart door explosion fire fizz flame ice lava life light phone pop rain"
EFFECTS += " save saw sizzle splash switch thud thunder tick turnkey upgrade warp waterfall wood"
BANDS, HOP, WINDOW, FFT_SIZE = 64, 320, 400, 512


def band_power(sound: Sound) -> Sound:
    """The same as `Spectrum::compute`."""
    window = signal.get_window("hann", WINDOW).astype(np.float32)
    grid = 700 * np.expm1(np.linspace(np.log1p(60 / 700), np.log1p(7600 / 700), BANDS + 2))
    hz = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)[:, None]
    filters = np.minimum((hz - grid[:-2]) / np.diff(grid)[:-1], (grid[2:] - hz) / np.diff(grid)[1:]).clip(0)
    filters *= 2 / (FFT_SIZE * (window @ window))
    padded = np.pad(sound.astype(np.float32), (WINDOW // 2, WINDOW // 2))
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP]
    bins = fft.rfft((frames - frames.mean(1, keepdims=True)) * window, FFT_SIZE)
    return np.asarray(np.abs(bins) ** 2 @ filters.astype(np.float32))


def fetch(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for package in LICENCES | BAND_LICENCES:
        if not (folder / package).exists():
            subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
            subprocess.run(
                ["dpkg", "-x", next(folder.glob(f"{package}_*.deb")), folder / package], check=True
            )


def find(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.suffix in (".ogg", ".wav", ".opus", ".g722"))


def some(paths: list[Path], count: int, rng: Rng) -> list[Path]:
    return [paths[index] for index in rng.permutation(len(paths))[:count]]


def voices(folder: Path, rng: Rng) -> Iterator[Sound]:
    for language in ("en", "it", "ru"):
        paths = find(folder, f"asterisk-core-sounds-{language}-g722/**/*")
        others = ("beep", "tone", "silence", "monkeys", "confbridge-join", "confbridge-leave")
        yield from read_g722(
            some([path for path in paths if not any(word in str(path) for word in others)], 300, rng)
        )
    for language in ("cs", "nl"):
        paths = find(folder, f"fillets-ng-data-{language}/**/*-[mv]-*")
        yield from (read(path, 5) for path in some(paths, 400, rng))
    for language in LANGUAGES:
        for pattern in (
            f"ktuberling-data/**/sounds/{language}/*",
            f"klettres-data/**/klettres/{language}/*/*",
        ):
            yield from (read(path, 3) for path in some(find(folder, pattern), 70, rng))
    for _ in range(800):
        count = rng.choice([1, 1, 1, 2, 7, 10])
        text = " ".join(rng.choice(ONSETS) + rng.choice(VOWELS) + rng.choice(CODAS) for _ in range(count))
        voice = rng.choice(ESPEAK_LANGUAGES) + rng.choice(ESPEAK_VARIANTS)
        yield say(
            text + rng.choice(list("..?!")), voice, int(rng.integers(130, 260)), int(rng.integers(25, 80))
        )


def speech(folder: Path, rng: Rng) -> Iterator[Sound]:
    """Each voice at three speeds, trimmed, and sometimes whispered or in a room."""
    for voice in voices(folder, rng):
        if len(voice) < RATE // 10 or not voice.any():
            continue
        for stretch in (1, rng.choice([0.75, 0.85, 0.9]), rng.choice([1.1, 1.2, 1.35])):
            sound = trim(resample(voice[: 5 * RATE], stretch), rng.choice([0.01, 0.02, 0.05, 0.1, 0.15]))
            if rng.random() < 0.12:
                order, size = int(rng.integers(10, 25)), int(rng.choice([320, 400, 512]))
                sound = whisper(sound, rng, order, size, rng.choice([0, 0.6, 0.97]))
            yield reverberate(sound, rng) if rng.random() < 0.25 else sound


def recorded_music(folder: Path, rng: Rng) -> Iterator[Sound]:
    for package in ("wesnoth-1.16-music", "supertux-data", "hyperrogue-music", "fillets-ng-data"):
        for path in find(folder, f"{package}/**/music/**/*"):
            for skip in (0, rng.uniform(0.2, 0.9)):
                sound = read(path, 20, skip)
                yield from (resample(sound, stretch) for stretch in (1, rng.choice([0.6, 0.75, 1.25, 1.5])))


def band_music(folder: Path, rng: Rng) -> Iterator[Sound]:
    """Electronic music and rock. The small files are sound effects."""
    for package in BAND_LICENCES:
        for path in find(folder, f"{package}/**/*.ogg"):
            if path.stat().st_size > 300_000:
                for skip in (0, 0.35, 0.7):
                    sound = read(path, 20, skip)
                    yield from (
                        resample(sound, stretch) for stretch in (1, rng.choice([0.6, 0.75, 1.25, 1.5]))
                    )


def sampled_music(folder: Path, rng: Rng) -> Iterator[Sound]:
    """Random melodies and chords on each General MIDI instrument that is not a voice."""
    synth = tinysoundfont.Synth(samplerate=RATE)
    font = synth.sfload(str(next(folder.glob("timgm6mb-soundfont/**/*.sf2"))))
    for program in 6 * [program for program in range(120) if program not in (52, 53, 54, 85, 91)]:
        synth.program_select(0, font, 0, program)
        synth.program_select(9, font, 0, 0, is_drums=True)
        root, beat, has_drums = rng.integers(38, 76), rng.uniform(0.1, 0.5), rng.random() < 0.3
        chord, rest = [0, 4, 7][: rng.choice([1, 1, 1, 2, 3])], rng.choice([0.02, 0.02, 0.3, 1])
        parts = []
        for _ in range(int(3 / beat)):
            key, count = root + rng.integers(12), int(beat * rng.choice([1, 1, 2, 4]) * RATE)
            for step in chord:
                synth.noteon(0, int(key + step), int(rng.integers(60, 127)))
            if has_drums:
                synth.noteon(9, int(rng.integers(35, 60)), 100)
            parts.append(np.frombuffer(synth.generate(count), np.float32)[::2])
            synth.notes_off()
            parts.append(np.frombuffer(synth.generate(int(count * rest)), np.float32)[::2])
        yield np.concatenate(parts)


def synthetic_music(rng: Rng) -> Sound:
    """Oscillators or plucked strings, with or without vibrato and drums."""
    beat, root = np.exp(rng.uniform(np.log(0.1), np.log(1.5))), np.exp(rng.uniform(np.log(60), np.log(700)))
    phases = np.arange(1024) / 1024
    harmonics = np.arange(1, rng.choice([2, 4, 7, 12, 30]))
    weights = harmonics ** -rng.uniform(0.3, 2) * rng.uniform(rng.choice([0.2, 1]), 1, len(harmonics))
    additive = weights @ np.sin(2 * np.pi * np.outer(harmonics, phases))
    table = [additive, additive, phases - 0.5, np.sign(phases - 0.5), np.abs(phases - 0.5) - 0.25][
        rng.integers(5)
    ]
    depth, rate = rng.choice([0, rng.uniform(0, 0.02), rng.uniform(0, 0.05)]), rng.uniform(3.5, 8)
    attack, release = np.exp(rng.uniform(np.log(0.001), np.log(beat), 2))
    decay, held = rng.choice([0, rng.uniform(0, 6) / beat]), rng.choice([1, 1, rng.uniform(0.5, 1)])
    chord, is_plucked = (
        [0, rng.integers(3, 6), 7, 12][: rng.choice([1, 1, 1, 2, 3, 3, 4])],
        rng.random() < 0.15,
    )
    sound, lengths, start = np.zeros(4 * RATE), [1] if rng.random() < 0.5 else [1, 1, 2, 3], 0
    while start < len(sound):
        count = int(beat * rng.choice(lengths) * RATE)
        time, key = np.arange(count) / RATE, rng.integers(13)
        envelope = np.exp(-decay * time) * np.minimum(time / attack, (held * time[-1] - time) / release).clip(
            0, 1
        )
        for hz in root * 2 ** ((key + np.array(chord)) / 12):
            if is_plucked:
                burst = np.pad(rng.uniform(-1, 1, int(RATE / hz)), (0, count))[:count]
                note = signal.lfilter([1], np.r_[1, np.zeros(int(RATE / hz) - 1), -0.497, -0.497], burst)
            else:
                cycles = np.cumsum(1 + depth * np.sin(2 * np.pi * rate * time)) * hz / RATE
                note = np.interp(cycles % 1, phases, table) * envelope
            sound[start : start + count] += note[: len(sound) - start]
        start += count
    if rng.random() < 0.4:
        time, peak = np.arange(RATE // 4) / RATE, np.abs(sound).max()
        kick = np.sin(2 * np.pi * rng.uniform(40, 120) * time ** rng.uniform(0.6, 1))
        for start in range(0, len(sound) - len(time), int(rng.uniform(0.12, 0.6) * RATE)):
            hit = kick if rng.random() < 0.4 else rng.normal(0, 0.5, len(time))
            sound[start : start + len(time)] += (
                peak * rng.random() * hit * np.exp(-rng.uniform(10, 90) * time)
            )
    return reverberate(sound, rng) if rng.random() < 0.2 else sound


def noise(rng: Rng) -> Sound:
    """Hiss or rumble, sometimes with hum or a slow swell."""
    time = np.arange(4 * RATE) / RATE
    sound = coloured_noise(len(time), rng.uniform(-1, 2.5), rng)
    if rng.random() < 0.35:
        cycles = time * rng.choice([50, 60, 100, 120, rng.uniform(40, 250)])
        harmonics, phases = np.arange(1, rng.integers(2, 40)), np.arange(1024) / 1024
        weights = harmonics ** -rng.uniform(0, 2) * rng.random(len(harmonics))
        table = weights @ np.sin(2 * np.pi * (np.outer(harmonics, phases) + rng.random((len(harmonics), 1))))
        sound = np.interp(cycles % 1, phases, table) + sound * 10 ** rng.uniform(-4, 0)
    return np.asarray(sound * (1 + rng.choice([0, 0, rng.random()]) * np.sin(time * rng.uniform(1, 10))))


def effects(folder: Path) -> Iterator[Sound]:
    for path in find(folder, "supertux-data/**/sounds/*"):
        if path.name.startswith(tuple(EFFECTS.split())):
            yield from (resample(read(path, 5), stretch) for stretch in (0.6, 0.8, 1, 1.25, 1.6))


def save(path: Path, sounds: Iterable[Sound]) -> None:
    clips = [
        power / power.sum(1).max() for power in map(band_power, sounds) if len(power) > 4 and power.any()
    ]
    np.savez(path, power=np.concatenate(clips), ends=np.cumsum([len(clip) for clip in clips]))
    print(
        f"{path.stem}: {len(clips)} clips, {sum(map(len, clips)) * HOP / RATE / 60:.0f} minutes", flush=True
    )


def main(work: Path) -> None:
    folder, seeded = work / "pkg", np.random.default_rng
    fetch(folder)
    pools: dict[str, Iterable[Sound]] = {
        "sampled": sampled_music(folder, seeded(1)),
        "synthetic": (synthetic_music(seeded([2, index])) for index in range(1500)),
        "noise": (noise(seeded([3, index])) for index in range(400)),
        "effects": effects(folder),
        "speech": speech(folder, seeded(4)),
        "recorded": recorded_music(folder, seeded(5)),
        "bands": band_music(folder, seeded(6)),
    }
    for name, sounds in pools.items():
        if not (work / f"{name}.npz").exists():
            save(work / f"{name}.npz", sounds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
