//! Connects idle motion to the control stack, through the stack's named values (keys).

use alive_controls::{Key, Mixer, STANDARD, Stack};
use glam::{Vec2, Vec3};

use crate::life::{Body, Conversation, Frame, PARTNER};

/// The size in metres of the viewer's screen, which is centred on the conversation partner.
const SCREEN_SIZE: Vec2 = Vec2::new(1.4, 1.0);

/// A key's path under `life/`, a getter for its value, and whether each kind of [`Body`] uses it.
type Output = (&'static str, fn(&Frame) -> f32, [bool; 3]);
const OUTPUTS: [Output; 14] = [
    ("head/yaw", |frame| frame.head.x, [true, true, false]),
    ("head/pitch", |frame| frame.head.y, [true, true, false]),
    ("head/roll", |frame| frame.head.z, [true, false, false]),
    ("body/yaw", |frame| frame.body.x, [true; 3]),
    ("body/pitch", |frame| frame.body.y, [true; 3]),
    ("body/roll", |frame| frame.body.z, [true, false, true]),
    ("blink", |frame| frame.lid, [true; 3]),
    ("breath/belly", |frame| frame.belly, [true, false, true]),
    ("breath/chest", |frame| frame.chest, [true, false, true]),
    ("breath/phase", |frame| frame.breath_phase, [false; 3]),
    ("breath/exhale", |frame| frame.exhale, [false; 3]),
    ("light", |frame| frame.light, [false, true, false]),
    ("tail", |frame| frame.tail, [true; 3]),
    ("startle", |frame| frame.startle, [true; 3]),
];
const EYES: [[&str; 2]; 2] =
    [["eyes/left/yaw", "eyes/left/pitch"], ["eyes/right/yaw", "eyes/right/pitch"]];
const STANDARD_EYES: [&str; 4] =
    ["left_eye/pos/x", "left_eye/pos/y", "right_eye/pos/x", "right_eye/pos/y"];

pub(crate) struct IdleKeys {
    outputs: [Key; OUTPUTS.len()],
    eyes: [[Key; 2]; 2],
    standard_eyes: [Key; 4],
    target: [Key; 3],
    conversation: [Key; 3],
}

impl IdleKeys {
    pub fn new(stack: &Stack) -> Self {
        let key = |prefix: &str, name: &str| {
            stack.key(&format!("{prefix}{name}"), "").expect("no file can remove a default key")
        };
        Self {
            outputs: OUTPUTS.map(|entry| key("life/", entry.0)),
            eyes: EYES.map(|eye| eye.map(|name| key("life/", name))),
            standard_eyes: STANDARD_EYES.map(|name| key(STANDARD, name)),
            target: ["x", "y", "weight"].map(|name| key(STANDARD, &format!("gaze/target/{name}"))),
            conversation: ["speaking", "user_speaking", "thinking"]
                .map(|name| key(STANDARD, &format!("conversation/{name}"))),
        }
    }

    /// Lists the keys that this kind of body uses, but that drive nothing on this face.
    pub fn missing(stack: &Stack, body: Body) -> Vec<String> {
        let outputs = OUTPUTS.iter().filter(|(_, _, bodies)| bodies[body as usize]);
        let names = outputs.map(|(name, ..)| *name).chain(EYES.into_iter().flatten());
        let effects = stack.affects_leaves();
        let has_effect = |path: &String| {
            stack.keys().iter().zip(&effects).any(|(key, affects)| key.path == *path && *affects)
        };
        names.map(|name| format!("life/{name}")).filter(|path| !has_effect(path)).collect()
    }

    pub fn publish(&self, frame: &Frame, mixer: &mut Mixer) {
        for (&key, (_, value, _)) in self.outputs.iter().zip(OUTPUTS) {
            mixer.feed(key, value(frame));
        }
    }

    /// Writes the eyes' angles. Writes zeros if a clip or a program drives Vizij's standard eye keys.
    pub fn aim(&self, eyes: [Vec2; 2], mixer: &mut Mixer) {
        let is_overridden = self.standard_eyes.iter().any(|&key| mixer.is_overridden(key));
        let eyes = if is_overridden { [Vec2::ZERO; 2] } else { eyes };
        for ([yaw, pitch], angles) in self.eyes.into_iter().zip(eyes) {
            mixer.feed(yaw, angles.x);
            mixer.feed(pitch, angles.y);
        }
    }

    /// Converts Vizij's gaze target from screen to world coordinates. The viewer's right is +x.
    pub fn gaze_target(&self, mixer: &Mixer) -> Option<Vec3> {
        let [x, y, weight] = self.target.map(|key| mixer.value(key));
        (weight >= 0.5).then(|| PARTNER + (SCREEN_SIZE * Vec2::new(x - 0.5, 0.5 - y)).extend(0.0))
    }

    pub fn conversation(&self, mixer: &Mixer) -> Conversation {
        let [speaking, listening, thinking] = self.conversation.map(|key| mixer.value(key) > 0.5);
        Conversation { speaking, listening, thinking }
    }
}
