"""Imports a performance from alive into the Unreal Editor, 5.3 or later.

Keep this script beside its curves: `line.unreal.py` reads `line.json`. Select the face's Skeleton or
Skeletal Mesh in the Content Browser, or nothing to use Face_Archetype_Skeleton, and choose
Tools > Execute Python Script. The Output Log names the new assets, or says what went wrong.
"""

from __future__ import annotations

import json
import math
import re
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import unreal

FOLDER = "/Game/Alive"
SKELETON = "Face_Archetype_Skeleton"
SUFFIX = ".unreal.py"
SELECT = "Select the face's Skeleton or Skeletal Mesh in the Content Browser, and run this script again."


class Failure(Exception):
    """The user can fix this error, so it is shown without a traceback."""


class Performance(NamedTuple):
    name: str
    rate: Fraction
    frames: int
    curves: dict[str, list[float]]
    audio: Path | None


def read(script: Path) -> Performance:
    if not script.name.endswith(SUFFIX):
        raise Failure(f"{script}: to import NAME.json, this script must be named NAME{SUFFIX}.")
    name = script.name.removesuffix(SUFFIX)
    path = script.with_name(f"{name}.json")
    try:
        data = json.loads(path.read_bytes())
        if data["format_version"] != 1:
            raise Failure(f"{path}: has another format version. Use the script that was written with it.")
        # This recovers 30000/1001 from 29.97002997.
        rate, frames = Fraction(data["fps"]).limit_denominator(1001), int(data["frames"])
        if rate <= 0 or frames < 1:
            raise ValueError("fps and frames must be above zero")
        written = data["curves"] | data.get("head_curves", {})
        curves = {control: [float(value) for value in values] for control, values in written.items()}
        for control, values in curves.items():
            if len(values) != frames or not all(map(math.isfinite, values)):
                raise ValueError(f"{control} needs {frames} finite numbers")
        audio = None if data["sound"] is None else path.with_name(data["sound"])
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}. Keep it beside this script.") from error
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise Failure(f"{path}: is damaged ({error}). Write it again with alive.") from error
    return Performance(name, rate, frames, curves, audio)


def find_skeleton() -> unreal.Skeleton:
    found = []
    for asset in unreal.EditorUtilityLibrary.get_selected_assets():
        skeleton = asset.get_editor_property("skeleton") if isinstance(asset, unreal.SkeletalMesh) else asset
        if isinstance(skeleton, unreal.Skeleton) and skeleton not in found:
            found.append(skeleton)
    if not found:
        registry = unreal.AssetRegistryHelpers.get_asset_registry()
        listed = registry.get_assets_by_class(unreal.TopLevelAssetPath("/Script/Engine", "Skeleton"))
        named = [entry for entry in listed if str(entry.asset_name) == SKELETON]
        # Plugins ship copies of the skeleton, but the project's characters use the one under /Game.
        in_game = [entry for entry in named if str(entry.package_name).startswith("/Game/")]
        found = [skeleton for entry in in_game or named if (skeleton := entry.get_asset()) is not None]
    if not found:
        raise Failure(f"This project has no {SKELETON}. Add a MetaHuman to it if it has none. {SELECT}")
    if len(found) > 1:
        paths = ", ".join(skeleton.get_path_name() for skeleton in found)
        raise Failure(f"More than one skeleton could be meant: {paths}. {SELECT}")
    return found[0]


def unique_name(prefix: str, name: str) -> str:
    """Returns a name that Unreal accepts and that no asset in FOLDER has."""
    # The name is kept short, because cooking limits a path's length.
    safe = "_".join(re.findall("[A-Za-z0-9]+", name))[:64] or "performance"
    tools = unreal.AssetToolsHelpers.get_asset_tools()
    _, unique = tools.create_unique_asset_name(f"{FOLDER}/{prefix}_{safe}", "")
    return str(unique)


def create_sequence(name: str, skeleton: unreal.Skeleton, rate: Fraction) -> unreal.AnimSequence:
    factory = unreal.AnimSequenceFactory()
    factory.set_editor_property("target_skeleton", skeleton)
    # A new sequence takes the project's default rate and stays compressed at it. Later, set_frame_rate
    # accepts only multiples and factors of that rate. So the default is changed briefly, in memory.
    settings = unreal.get_default_object(unreal.AnimationSettings)
    live = settings.get_editor_property("default_frame_rate")
    # The rate is copied, because `live` changes with the setting.
    before = unreal.FrameRate(live.numerator, live.denominator)
    quiet = unreal.PropertyAccessChangeNotifyMode.NEVER
    wanted = unreal.FrameRate(rate.numerator, rate.denominator)
    settings.set_editor_property("default_frame_rate", wanted, quiet)
    try:
        tools = unreal.AssetToolsHelpers.get_asset_tools()
        sequence = tools.create_asset(name, FOLDER, unreal.AnimSequence, factory)
    finally:
        settings.set_editor_property("default_frame_rate", before, quiet)
    if sequence is None:
        raise Failure(f"Unreal did not create {FOLDER}/{name}. Its reason is above in the Output Log.")
    return sequence


def write_curves(sequence: unreal.AnimSequence, performance: Performance) -> None:
    times = [float(frame / performance.rate) for frame in range(performance.frames)]
    linear = unreal.RichCurveInterpMode.RCIM_LINEAR
    controller = sequence.get_editor_property("controller")
    # Without a bracket, every curve would start a compression.
    controller.open_bracket("Import a performance", should_transact=False)
    try:
        # Unreal counts the intervals between keys, and needs at least one.
        length = unreal.FrameNumber(max(performance.frames - 1, 1))
        controller.set_number_of_frames(length, should_transact=False)
        for control, values in performance.curves.items():
            curve = unreal.AnimationCurveIdentifier()
            curve.set_curve_identifier(control, unreal.RawCurveTrackTypes.RCT_FLOAT)
            keys = [unreal.RichCurveKey(time=t, value=v, interp_mode=linear) for t, v in zip(times, values)]
            added = controller.add_curve(curve, should_transact=False)
            if not added or not controller.set_curve_keys(curve, keys, should_transact=False):
                raise Failure(f"Unreal refused {control}. Delete the unfinished {sequence.get_path_name()}.")
    finally:
        controller.close_bracket(should_transact=False)


def import_audio(audio: Path, name: str) -> None:
    if not audio.is_file():
        raise Failure(f"{audio}: is missing, so the animation has no sound. Import it by hand.")
    task = unreal.AssetImportTask()
    task.filename = str(audio)
    task.destination_path = FOLDER
    task.destination_name = name
    # Without a factory, Interchange may take the file and ignore the name.
    task.factory = unreal.SoundFactory()
    task.replace_existing = False
    task.automated = True
    task.save = True
    unreal.AssetToolsHelpers.get_asset_tools().import_asset_tasks([task])
    if not task.imported_object_paths:
        raise Failure(f"{audio}: Unreal could not read it. Convert it to a 16-bit WAV, and import that.")
    unreal.log(f"alive: made {FOLDER}/{name}. Start it together with the animation.")


def main(script: Path) -> None:
    performance = read(script)
    skeleton = find_skeleton()
    name = unique_name("AS", performance.name)
    sequence = create_sequence(name, skeleton, performance.rate)
    write_curves(sequence, performance)
    if not unreal.EditorAssetLibrary.save_loaded_asset(sequence, only_if_is_dirty=False):
        unreal.log_warning(f"alive: {FOLDER}/{name} is not saved yet. Use File > Save All.")
    unreal.log(f"alive: made {FOLDER}/{name} on {skeleton.get_path_name()}.")
    if performance.audio is not None:
        import_audio(performance.audio, unique_name("SW", performance.name))


if __name__ == "__main__":
    try:
        main(Path(__file__))
    except Failure as failure:
        unreal.log_error(f"alive: {failure}")
