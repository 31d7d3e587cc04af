"""Runs import_unreal.py against a mock of Unreal."""

from __future__ import annotations

import json
import runpy
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace as Stub
from unittest import mock

JAW = "CTRL_expressions_jawOpen"
FACE = "/Game/MetaHumans/Common/Face/Face_Archetype_Skeleton"


class Object:
    """Like an Unreal object, this refuses any property that it was not created with."""

    def __init__(self, **properties: object) -> None:
        vars(self).update(properties)

    def __setattr__(self, name: str, value: object) -> None:
        getattr(self, name)
        vars(self)[name] = value

    def get_editor_property(self, name: str) -> object:
        return getattr(self, name)

    def set_editor_property(self, name: str, value: object, notify_mode: str = "default") -> None:
        if isinstance(value, Stub):
            # Unreal overwrites a struct in place, so that earlier readers see the change.
            vars(getattr(self, name)).update(vars(value))
        else:
            setattr(self, name, value)

    def get_path_name(self) -> str:
        return str(vars(self)["path"])


class Skeleton(Object):
    pass


class SkeletalMesh(Object):
    pass


class Curve:
    def set_curve_identifier(self, name: str, curve_type: str) -> None:
        self.name = name


class Controller:
    def __init__(self, skeleton: object, rate: tuple[int, int]) -> None:
        self.skeleton, self.rate, self.length, self.brackets = skeleton, rate, 1, 0
        self.curves: dict[str, list[tuple[float, float]]] = {}

    def open_bracket(self, title: str, should_transact: bool = True) -> None:
        self.brackets += 1

    def close_bracket(self, should_transact: bool = True) -> None:
        self.brackets -= 1

    def set_number_of_frames(self, new_length_in_frames: Stub, should_transact: bool = True) -> None:
        assert new_length_in_frames.value >= 1
        self.length = new_length_in_frames.value

    def add_curve(self, curve_id: Curve, curve_flags: int = 4, should_transact: bool = True) -> bool:
        return self.curves.setdefault(curve_id.name, []) == []

    def set_curve_keys(self, curve_id: Curve, curve_keys: list[Stub], should_transact: bool = True) -> bool:
        self.curves[curve_id.name][:] = [(key.time, key.value) for key in curve_keys]
        return True


class Editor:
    """Mocks a project at 30 fps, and the part of the `unreal` module that the script uses."""

    def __init__(self, skeletons: tuple[str, ...] = (FACE,), selected: tuple[Object, ...] = ()) -> None:
        self.rate = Stub(numerator=30, denominator=1)
        self.sequences: dict[str, Controller] = {}
        self.sounds: dict[str, str] = {}
        self.errors: list[str] = []
        listed = [
            Stub(package_name=path, asset_name=Path(path).name, get_asset=lambda p=path: Skeleton(path=p))
            for path in skeletons
        ]
        task = "filename destination_path destination_name factory replace_existing automated save".split()
        self.unreal = Stub(
            AnimSequence=Object,
            AnimSequenceFactory=lambda: Object(target_skeleton=None),
            AnimationCurveIdentifier=Curve,
            AnimationSettings=Object,
            AssetImportTask=lambda: Object(**dict.fromkeys(task), imported_object_paths=[]),
            AssetRegistryHelpers=Stub(get_asset_registry=lambda: Stub(get_assets_by_class=lambda _: listed)),
            AssetToolsHelpers=Stub(get_asset_tools=lambda: self),
            EditorAssetLibrary=Stub(save_loaded_asset=lambda asset_to_save, only_if_is_dirty: True),
            EditorUtilityLibrary=Stub(get_selected_assets=lambda: selected),
            FrameNumber=lambda value: Stub(value=value),
            FrameRate=lambda numerator, denominator: Stub(numerator=numerator, denominator=denominator),
            PropertyAccessChangeNotifyMode=Stub(NEVER="never"),
            RawCurveTrackTypes=Stub(RCT_FLOAT="float"),
            RichCurveInterpMode=Stub(RCIM_LINEAR="linear"),
            RichCurveKey=lambda *, interp_mode, time, value: Stub(time=time, value=value),
            SkeletalMesh=SkeletalMesh,
            Skeleton=Skeleton,
            SoundFactory=Object,
            TopLevelAssetPath=lambda package_name, asset_name: None,
            get_default_object=lambda _: Object(default_frame_rate=self.rate),
            log=lambda _: None,
            log_error=self.errors.append,
        )

    def create_unique_asset_name(self, base_package_name: str, suffix: str) -> tuple[str, str]:
        path = base_package_name + suffix
        while path in self.sequences or path in self.sounds:
            path += "1"
        return path, path.rpartition("/")[2]

    def create_asset(self, asset_name: str, package_path: str, asset_class: type, factory: Object) -> Object:
        path, skeleton = f"{package_path}/{asset_name}", factory.get_editor_property("target_skeleton")
        self.sequences[path] = Controller(skeleton, (self.rate.numerator, self.rate.denominator))
        return Object(path=path, controller=self.sequences[path])

    def import_asset_tasks(self, import_tasks: list[Object]) -> None:
        for task in map(vars, import_tasks):
            path = f"{task['destination_path']}/{task['destination_name']}"
            self.sounds[path] = Path(task["filename"]).name
            task["imported_object_paths"].append(path)

    def run(self, name: str = "line", **changes: object) -> Editor:
        data = {"format_version": 1, "fps": 30, "frames": 3, "sound": None, "curves": {JAW: [0, 0.5, 1]}}
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(sys.modules, unreal=self.unreal):
            Path(folder, f"{name}.json").write_text(json.dumps({**data, **changes}))
            Path(folder, f"{name}.wav").touch()
            script = Path(folder, f"{name}.unreal.py")
            shutil.copy(Path(__file__).with_name("import_unreal.py"), script)
            runpy.run_path(str(script), run_name="__main__")
        return self


class ImportTest(unittest.TestCase):
    def test_rate_length_and_keys(self) -> None:
        values = [frame / 300 for frame in range(300)]
        for fps, rate in {25: (25, 1), 29.97002997: (30000, 1001), 30: (30, 1), 60: (60, 1)}.items():
            with self.subTest(fps=fps):
                editor = Editor().run(fps=fps, frames=300, curves={JAW: values})
                sequence = editor.sequences["/Game/Alive/AS_line"]
                self.assertEqual((sequence.rate, sequence.length, sequence.brackets), (rate, 299, 0))
                keys = [(frame * rate[1] / rate[0], value) for frame, value in enumerate(values)]
                self.assertEqual(sequence.curves, {JAW: keys})
                self.assertEqual(editor.rate, Stub(numerator=30, denominator=1))
                self.assertEqual((editor.errors, editor.sounds), ([], {}))

    def test_one_frame(self) -> None:
        (sequence,) = Editor().run(frames=1, curves={JAW: [0.5]}).sequences.values()
        self.assertEqual((sequence.length, sequence.curves), (1, {JAW: [(0, 0.5)]}))

    def test_the_selection_comes_first_then_the_project_then_plugins(self) -> None:
        plugin, mesh = "/Plugin/Face_Archetype_Skeleton", SkeletalMesh(skeleton=Skeleton(path="/Game/Mine"))
        for editor, path in [
            (Editor(selected=(Object(), mesh)), "/Game/Mine"),
            (Editor(selected=(Skeleton(path="/Game/Bare"),)), "/Game/Bare"),
            (Editor((plugin, FACE)), FACE),
            (Editor((plugin,)), plugin),
        ]:
            (sequence,) = editor.run().sequences.values()
            self.assertEqual(vars(sequence.skeleton), {"path": path})

    def test_an_error_gives_one_message_and_no_asset(self) -> None:
        for editor, message in [
            (Editor(("/Game/Body",)).run(), "no Face_Archetype_Skeleton.*Select .* Content Browser"),
            (Editor((FACE, "/Game/Face_Archetype_Skeleton")).run(), "More than one skeleton"),
            (Editor().run(format_version=2), "another format version"),
            (Editor().run(fps=0), "above zero"),
            (Editor().run(frames=4), "needs 4 finite numbers"),
            (Editor().run(sound="../line.wav"), "is damaged"),
        ]:
            (error,) = editor.errors
            self.assertRegex(error, message)
            self.assertEqual(editor.sequences, {})

    def test_missing_audio_leaves_the_animation(self) -> None:
        editor = Editor().run(sound="gone.wav")
        self.assertRegex(editor.errors[0], "gone.wav: is missing")
        self.assertEqual(len(editor.sequences), 1)

    def test_hostile_file_names(self) -> None:
        for name, safe in {"..it's #1, {ok} & é.v2": "it_s_1_ok_v2", "声": "performance"}.items():
            editor = Editor().run(name, sound=f"{name}.wav")
            self.assertEqual(list(editor.sequences), [f"/Game/Alive/AS_{safe}"])
            self.assertEqual(editor.sounds, {f"/Game/Alive/SW_{safe}": f"{name}.wav"})

    def test_a_second_run_replaces_nothing(self) -> None:
        editor = Editor().run(sound="line.wav").run(sound="line.wav")
        self.assertEqual((len(editor.sequences), len(editor.sounds)), (2, 2))
