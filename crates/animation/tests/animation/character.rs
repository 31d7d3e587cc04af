//! Tests of a whole character, measured on its posed mesh.

use std::sync::{Arc, LazyLock};

use alive_animation::character::{
    Character, CharacterAsset, CharacterError, CharacterOptions, FaceState,
};
use alive_animation::life::{AttentionState, Behaviour, PARTNER};
use alive_retarget::{Outline, RigAnatomy};
use alive_rig::{Face, Rig, RigParts};
use glam::Vec3;

struct Fixture {
    face: Face,
    lips: Outline,
    asset: Arc<CharacterAsset>,
}

impl Fixture {
    fn new(rig: Rig) -> Self {
        let lips = RigAnatomy::new(&rig).unwrap().mouth;
        let asset =
            CharacterAsset::new(&Face::plain(rig), None, None, Some(&lips), Default::default());
        Self { face: asset.face.clone(), asset: asset.into(), lips }
    }

    fn character(&self, stack: &str, scene: Option<&str>) -> Result<Character, CharacterError> {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        };
        let (stack, scene) =
            (Some(file("face.toml", stack)), scene.map(|text| file("scene.toml", text)));
        let options = CharacterOptions { name: "me".into(), stack, scene, ..Default::default() };
        Character::new(self.asset.clone(), &options)
    }

    fn speech_with_jaw(&self, jaw: f32) -> Vec<f32> {
        let values = self.face.rig().arkit_values(&[("jawOpen", jaw)]).into_iter();
        values
            .zip(self.face.rig().controls())
            .map(|(value, control)| value + control.resting_value())
            .collect()
    }

    fn run_idle(&self, stack: &str, scene: Option<&str>, fps: u32, seconds: u32) -> Vec<FaceState> {
        let (mut character, rest) =
            (self.character(stack, scene).unwrap(), self.speech_with_jaw(0.0));
        (0..fps * seconds)
            .map(|frame| character.step(f64::from(frame) / f64::from(fps), &rest).unwrap().clone())
            .collect()
    }

    /// Returns the gaps between the lips, from corner to corner.
    fn gaps_mm(&self, controls: &[f32]) -> Vec<f32> {
        let contour = self.lips.at(&self.face.pose(controls));
        (0..alive_retarget::STATIONS).map(|station| 1000.0 * contour.gap(station)).collect()
    }

    fn value(&self, frame: &FaceState, name: &str) -> f32 {
        frame.controls[self.face.rig().control_for(name).unwrap()]
    }
}

static BUILT_IN: LazyLock<Fixture> =
    LazyLock::new(|| Fixture::new(Rig::new(alive_rig_import::head::built_in_head()).unwrap()));
static METAHUMAN: LazyLock<Fixture> = LazyLock::new(|| {
    let dna = alive_rig_import::dna::Dna::parse(alive_synthetic::stand_in_metahuman()).unwrap();
    Fixture::new(dna.rig(0).unwrap())
});
/// Every control is a blend shape, as on a glTF avatar, so eye angles are not linear in controls.
static MORPHS: LazyLock<Fixture> = LazyLock::new(|| {
    let rig = BUILT_IN.face.rig();
    let shape = |input: u32| {
        let posed = rig.pose(&Vec::from_iter((0..52).map(|control| f32::from(control == input))));
        let (indices, offsets) = (0..)
            .zip(posed.iter().zip(rig.rest()).map(|(to, from)| to - from))
            .filter(|entry| entry.1.length() > 1e-7)
            .unzip();
        alive_rig::BlendShape { input, vertices: indices, offsets }
    };
    let (shapes, skin) = ((0..52).map(shape).collect(), vec![Vec::new(); rig.rest().len()]);
    let mut parts = RigParts { shapes, skin, ..rig.parts().clone() };
    (parts.joints, parts.joint_groups, parts.products) = Default::default();
    Fixture::new(Rig::new(parts).unwrap())
});

static LIDS_ONLY: LazyLock<Fixture> = LazyLock::new(|| {
    let mut parts = alive_rig_import::head::built_in_head();
    // Keep only the jaw's joint group.
    parts.joint_groups.truncate(1);
    Fixture::new(Rig::new(parts).unwrap())
});

fn fixtures() -> [(&'static str, &'static Fixture); 4] {
    [
        ("built-in", &BUILT_IN),
        ("morphs", &MORPHS),
        ("still eyeballs", &LIDS_ONLY),
        ("MetaHuman", &METAHUMAN),
    ]
}

#[test]
fn the_eyes_point_within_a_degree_of_the_target_while_the_head_turns() {
    let target = Vec3::new(0.35, 0.12, 0.8);
    let scene = format!(
        "gaze = [{{ at = 0, place = {target} }}]\nclip = [{{ at = 1, name = 'tilt' }}]\nreact = [{{ at = 2, kind = 'nod' }}]"
    );
    for (name, fixture) in fixtures() {
        // Among the vertices that a gaze moves far, the rearmost and frontmost give the eye's axis.
        let rig = fixture.face.rig();
        let poles = ["Left", "Right"].map(|side| {
            let posed = rig.pose(&rig.arkit_values(&[(&format!("eyeLookOut{side}"), 1.0)]));
            let mut ball = Vec::from_iter(
                (0..posed.len()).filter(|&i| posed[i].distance(rig.rest()[i]) > 0.005),
            );
            ball.sort_by(|&a, &b| rig.rest()[a].z.total_cmp(&rig.rest()[b].z));
            [ball[0], ball[ball.len() - 1]]
        });
        let (frames, mut worst) = (fixture.run_idle("", Some(&scene), 10, 4), 0.0f32);
        for frame in &frames[2..] {
            let mut vertices = fixture.face.pose(&frame.controls);
            fixture.asset.body_rig.apply(&frame.body_pose, &mut vertices);
            for [back, pupil] in poles.map(|pair| pair.map(|i| vertices[i])) {
                let to_target = fixture.asset.between_eyes() + target - back;
                worst = worst.max((pupil - back).angle_between(to_target).to_degrees());
            }
        }
        let max_turn = frames
            .iter()
            .map(|frame| frame.body_pose.head.degrees.abs())
            .fold(Vec3::ZERO, Vec3::max);
        println!(
            "{name}: the eyes are at most {worst:.2}° off, while the head turns by up to {max_turn:.0}"
        );
        assert!(worst < 1.0 && max_turn.min_element() > 3.0);
    }
}

#[test]
fn idle_motion_and_emotion_stay_visible_but_never_reopen_a_closure() {
    let jaw_stack = "controls.'life/breath/chest'.drives.'arkit/jawOpen' = 0.2";
    for (name, fixture) in fixtures() {
        let mut character = fixture.character(jaw_stack, None).unwrap();
        let stack = character.mixer.stack().clone();
        let emotions =
            Vec::from_iter(stack.keys().iter().filter(|key| key.path.contains("/expression/")));
        let (mut step, mut worst, mut overlap, mut unguarded) = (0.0, 0.0f32, 0.0f32, 0.0f32);
        for emotion in &emotions {
            let key = stack.key(&emotion.path, "").unwrap();
            for (jaw, weight) in [(0.0, 1.0), (0.01, 0.5)] {
                character.mixer.write(key, weight).unwrap();
                step += 1.0;
                let frame =
                    character.step(step / 5.0, &fixture.speech_with_jaw(jaw)).unwrap().clone();
                let shut = fixture.gaps_mm(&fixture.speech_with_jaw(jaw));
                let [guarded, raw] =
                    [&frame.controls, &character.mixer.leaves()[..frame.controls.len()]]
                        .map(|controls| fixture.gaps_mm(controls));
                for station in 0..shut.len() {
                    assert!(shut[station] < 1.0, "{shut:?}");
                    worst = worst.max(guarded[station] - shut[station]);
                    overlap = overlap.max(shut[station].min(0.0) - guarded[station]);
                    unguarded = unguarded.max(raw[station] - shut[station]);
                }
                assert!(
                    !emotion.path.ends_with("happy")
                        || fixture.value(&frame, "mouthSmileLeft") > 0.6 * weight
                );
            }
            character.mixer.write(key, 0.0).unwrap();
        }
        println!(
            "{name}: reopened by at most {worst:.2} mm, and {unguarded:.1} mm without the guard; pressed by {overlap:.2} mm"
        );
        assert!(emotions.len() == 27 && worst <= 0.3 && overlap < 1.5 && unguarded > 2.0);

        let open = character.step(step, &fixture.speech_with_jaw(0.4)).unwrap().clone();
        assert_eq!(open.controls, character.mixer.leaves()[..open.controls.len()]);
    }
}

#[test]
fn an_opening_that_no_control_can_compensate_is_scaled_back() {
    let mouth_controls =
        BUILT_IN.face.rig().controls().iter().filter(|control| control.moves_mouth());
    let locks = String::from_iter(
        mouth_controls
            .map(|control| format!("channels.'propsrig/{}'.locked = true\n", control.name)),
    );
    // On this head the tongue opens the jaw by itself.
    let stack = locks + "poses.rude.values = { 'arkit/tongueOut' = 1, 'arkit/eyeWideLeft' = 1 }";
    let frame =
        BUILT_IN.run_idle(&stack, Some("pose = [{ at = 0, name = 'rude' }]"), 1, 2).remove(1);
    let [guarded, shut] = [&frame.controls, &BUILT_IN.speech_with_jaw(0.0)]
        .map(|controls| BUILT_IN.gaps_mm(controls)[4]);
    assert!(
        (0.1..0.3).contains(&(guarded - shut)) && BUILT_IN.value(&frame, "eyeWideLeft") == 1.0,
        "{guarded} {shut}"
    );
}

#[test]
fn plain_eyeballs_get_an_iris_and_painted_ones_are_unchanged() {
    let count_pupil = |fixture: &Fixture| {
        fixture.face.rig().parts().colours.iter().filter(|colour| **colour == [14, 12, 14]).count()
    };
    assert!(count_pupil(&METAHUMAN) > 10 && count_pupil(&BUILT_IN) == 0);
}

#[test]
fn a_step_of_263_controls_allocates_nothing() {
    let scene = "clip = [{ at = 0, name = 'wink', loop = true }]\nprogram = [{ at = 0, name = 'ponder' }]\n\
        pose = [{ at = 0, name = 'amazed' }]\nstimulus = [{ at = 1, seconds = 2, place = [1, 0, 2], to = [-1, 0, 2] }]";
    let (mut character, speech) =
        (METAHUMAN.character("", Some(scene)).unwrap(), METAHUMAN.speech_with_jaw(0.0));
    let mut run = |frames: std::ops::Range<u32>| {
        frames.for_each(|frame| drop(character.step(f64::from(frame) / 30.0, &speech)))
    };
    run(0..40);
    assert_eq!((speech.len(), allocation_counter::measure(|| run(40..240)).count_total), (263, 0));
    assert_eq!(allocation_counter::measure(|| character.mixer.step(0.1)).count_total, 0);
}

const SCENE: &str = "
seed = 4
stimulus = [{ at = 0.5, seconds = 2, kind = 'leaf', place = [1, 0.3, 2], to = [0.5, -0.3, 2] }]
gaze = [{ at = 4, seconds = 1, place = [-0.5, 0, 2] }]
pose = [{ at = 1, seconds = 2, name = 'happy', weight = 0.5 }]
set = [{ at = 2, key = 'standard/vizij/conversation/thinking', value = 1 }]
program = [{ at = 3, seconds = 2, name = 'ponder' }]
clip = [{ at = 0.25, seconds = 1.5, name = 'tilt' }]
react = [{ at = 5, kind = 'poke' }]
";

#[test]
fn scene_cues_fire_on_time_at_any_frame_rate() {
    let [slow, fast] = [24, 144].map(|fps| BUILT_IN.run_idle("", Some(SCENE), fps, 6));
    for (slow, fast) in slow.iter().zip(fast.iter().step_by(6)) {
        assert!(slow.idle == fast.idle);
        assert!(slow.body_pose.head.degrees.distance(fast.body_pose.head.degrees) < 1e-3);
    }
    let at = |seconds: f32| &slow[(seconds * 24.0) as usize];
    assert!(at(1.5).idle.attention == AttentionState::Tracking);
    assert!(at(1.5).idle.gaze.angle_between(Vec3::new(0.75, 0.0, 2.0)) < 0.01);
    assert!(at(4.5).idle.owners[0] == Behaviour::Directed && at(4.5).idle.gaze.x < -0.45);
    assert_eq!(
        [0.9, 2.0, 3.1].map(|time| BUILT_IN.value(at(time), "mouthSmileLeft") > 0.3),
        [false, true, false]
    );
    assert_eq!(
        [2.9, 4.5, 5.1].map(|time| BUILT_IN.value(at(time), "browDownLeft") > 0.3),
        [false, true, false]
    );
    assert_eq!([1.5, 2.0].map(|time| at(time).body_pose.head.degrees.z < -6.0), [true, false]);
    assert!(BUILT_IN.value(at(5.3), "eyeWideLeft") > 0.7);
}

#[test]
fn a_poke_briefly_replaces_an_expression() {
    let scene = "pose = [{ at = 0, name = 'happy' }]\nreact = [{ at = 0.7, kind = 'poke' }]";
    let [poked, after] =
        [1, 2].map(|second| BUILT_IN.run_idle("", Some(scene), 1, 3).remove(second));
    assert!(BUILT_IN.value(&poked, "mouthSmileLeft") < 0.01);
    assert!(BUILT_IN.value(&poked, "browInnerUp") > 0.7);
    assert!(BUILT_IN.value(&after, "mouthSmileLeft") > 0.6);
    assert!(BUILT_IN.value(&after, "browInnerUp") == 0.0);
}

#[test]
fn a_repeated_clip_cue_outlasts_the_earlier_cue_and_holds_the_last_frame() {
    let stack = "clips.lift.tracks = [{ channel = 'arkit/cheekPuff', keyframes = [{ time = 0, value = 0 }, { time = 2, value = 1 }] }]";
    let scene = "clip = [{ at = 0, seconds = 2, name = 'lift', loop = true }, { at = 1, seconds = 4.5, name = 'lift' }]";
    let frames = BUILT_IN.run_idle(stack, Some(scene), 1, 7);
    assert_eq!(
        Vec::from_iter(frames.iter().map(|frame| BUILT_IN.value(frame, "cheekPuff"))),
        [0.0, 0.0, 0.5, 1.0, 1.0, 1.0, 0.0]
    );
}

#[test]
fn a_stack_file_can_weaken_idle_eye_movement() {
    let weakened = "controls.'life/eyes/left/yaw'.drives.'eyes/left/yaw' = 0.5";
    let [full, half] = ["", weakened].map(|stack| {
        let scene = "gaze = [{ at = 0, place = [0.3, 0, 1] }]";
        BUILT_IN.run_idle(stack, Some(scene), 1, 2)[1].eyes[0].x
    });
    assert!(full > 5.0 && (half / full - 0.5).abs() < 0.01);
}

#[test]
fn a_scene_has_random_glances_only_if_it_sets_ambient() {
    let wanders = |scene| {
        BUILT_IN
            .run_idle("", scene, 5, 20)
            .iter()
            .any(|frame| frame.idle.gaze.distance(PARTNER) > 0.01)
    };
    assert_eq!([None, Some(""), Some("ambient = true")].map(wanders), [true, false, true]);
}

#[test]
fn vizijs_gaze_target_is_on_the_viewers_screen() {
    let set = |key: &str, value: f32| {
        format!("[[set]]\nat = 0\nkey = 'standard/vizij/gaze/target/{key}'\nvalue = {value}\n")
    };
    let frame = BUILT_IN
        .run_idle("", Some(&[set("x", 0.0), set("y", 0.0), set("weight", 1.0)].concat()), 2, 1)
        .remove(1);
    assert!(
        ["eyeLookOutRight", "eyeLookInLeft", "eyeLookUpLeft"]
            .iter()
            .all(|name| BUILT_IN.value(&frame, name) > 0.3)
    );
}

#[test]
fn each_kind_of_body_moves_differently_and_missing_parts_are_skipped() {
    let last = |body: &str| {
        let scene = "gaze = [{ at = 0, place = [1, 0, 1] }]";
        BUILT_IN.run_idle(&format!("life.body = '{body}'"), Some(scene), 1, 3).remove(2).body_pose
    };
    let [soft, rigid, neckless] = ["soft", "rigid", "neckless"].map(last);
    assert!(soft.head.degrees.y > 20.0);
    assert!(soft.body.metres.y > 0.0);
    assert!(soft.tints.iter().all(|tint| tint.glow == 0.0));
    assert!(rigid.head.degrees.y > 20.0);
    assert!(rigid.body == Default::default());
    assert!(rigid.tints.iter().any(|tint| tint.glow > 0.0));
    assert!(neckless.head == Default::default() && neckless.body.degrees.y > 12.0);
    assert_eq!(BUILT_IN.character("", None).unwrap().missing, ["life/tail"]);

    let mut parts = MORPHS.face.rig().parts().clone();
    parts
        .controls
        .iter_mut()
        .filter(|control| control.moves_eyes())
        .enumerate()
        .for_each(|(index, control)| control.name = format!("unknown{index}"));
    let eyeless = Fixture::new(Rig::new(parts).unwrap());
    let missing = eyeless.character("", None).unwrap().missing;
    assert!(
        ["life/blink", "life/eyes/left/yaw"].iter().all(|path| missing.contains(&(*path).into())),
        "{missing:?}"
    );
    assert!(
        eyeless
            .run_idle("", None, 10, 10)
            .iter()
            .all(|frame| frame.controls.iter().all(|value| *value == 0.0))
    );
}

#[test]
fn the_chin_follows_the_head_and_the_base_of_the_neck_follows_the_body() {
    let (body_rig, rest) = (&BUILT_IN.asset.body_rig, BUILT_IN.face.rig().rest());
    let open = BUILT_IN.face.pose(&BUILT_IN.speech_with_jaw(1.0));
    let jaw_vertices = (0..rest.len()).filter(|&i| open[i].distance(rest[i]) > 0.02);
    assert!(jaw_vertices.map(|i| body_rig.head_weights[i]).all(|weight| weight > 0.95));
    let lowest = (0..rest.len()).min_by(|&a, &b| rest[a].y.total_cmp(&rest[b].y)).unwrap();
    assert!(body_rig.head_weights[lowest] < 0.1);
}

#[test]
fn an_invalid_file_is_refused_in_one_line_that_names_it() {
    let cases = [
        ("life.head_share = 3", "", "face.toml: life.head_share is 3"),
        ("\n[posses]", "", "face.toml: line 2: unknown field `posses`"),
        ("format_version = 2\nnew = 1", "", "Update alive"),
        (
            "",
            "pose = [{ at = 0, name = 'hapy' }]",
            "scene.toml: [[pose]] number 1: there is no pose `hapy`. Did you mean `happy`?",
        ),
        ("", "set = [{ at = 0, key = 'morph/jawOpen', value = 1 }]", "the leaf `morph/jawOpen`"),
        ("", "gaze = [{ at = -1, place = [0, 0, 1] }]", "`at` from 0 up"),
        ("", "gaze = [{ at = 1, place = [nan, 0, 1] }]", "not a valid gaze target"),
        ("", "gaze = [{ at = 1, place = [0, 0, 1], to = [1, 0, 1] }]", "how many `seconds`"),
        ("", "react = [{ at = 1, kind = 'sneeze' }]", "scene.toml: line 1"),
        (
            "programs.p = { outputs = ['head/yaw'], running = true, nodes.o = { type = 'output', path = 'head/yaw', of = [1] } }",
            "set = [{ at = 0, key = 'head/yaw', value = 1 }]",
            "belongs to the running program `p`",
        ),
    ];
    for (stack, scene, words) in cases {
        let result = BUILT_IN.character(stack, Some(scene)).and_then(|mut character| {
            character.step(0.0, &BUILT_IN.speech_with_jaw(0.0)).map(drop)
        });
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words) && !message.contains('\n'), "{message}");
    }
}
