//! The keys through which life and the stack reach each other.

use alive_controls::{Device, Key, STANDARD, Stack};
use glam::{Vec2, Vec3};

use crate::life::{Body, Conversation, Frame, PARTNER};

/// The width and height of the viewer's screen in metres, where the partner stands.
const SCREEN: Vec2 = Vec2::new(1.4, 1.0);

/// Each key under `life/` with its value, and whether a soft, a rigid and a neckless body move by it.
type Published = (&'static str, fn(&Frame) -> f32, [bool; 3]);
const PUBLISHED: [Published; 14] = [
    ("head/yaw", |own| own.head.x, [true, true, false]),
    ("head/pitch", |own| own.head.y, [true, true, false]),
    ("head/roll", |own| own.head.z, [true, false, false]),
    ("body/yaw", |own| own.body.x, [true; 3]),
    ("body/pitch", |own| own.body.y, [true; 3]),
    ("body/roll", |own| own.body.z, [true, false, true]),
    ("blink", |own| own.lid, [true; 3]),
    ("breath/belly", |own| own.belly, [true, false, true]),
    ("breath/chest", |own| own.chest, [true, false, true]),
    ("breath/phase", |own| own.breath_phase, [false; 3]),
    ("breath/exhale", |own| own.exhale, [false; 3]),
    ("light", |own| own.light, [false, true, false]),
    ("tail", |own| own.tail, [true; 3]),
    ("startle", |own| own.startle, [true; 3]),
];
const EYES: [[&str; 2]; 2] =
    [["eyes/left/yaw", "eyes/left/pitch"], ["eyes/right/yaw", "eyes/right/pitch"]];

pub(crate) struct LifeKeys {
    published: [Key; PUBLISHED.len()],
    eyes: [[Key; 2]; 2],
    standard_eyes: [Key; 4],
    target: [Key; 3],
    conversation: [Key; 3],
}

impl LifeKeys {
    pub fn of(stack: &Stack) -> Self {
        let key = |start: &str, name: &str| {
            stack.key(&format!("{start}{name}"), "").expect("no file can remove a default key")
        };
        Self {
            published: PUBLISHED.map(|own| key("life/", own.0)),
            eyes: EYES.map(|eye| eye.map(|name| key("life/", name))),
            standard_eyes: [
                "left_eye/pos/x",
                "left_eye/pos/y",
                "right_eye/pos/x",
                "right_eye/pos/y",
            ]
            .map(|name| key(STANDARD, name)),
            target: ["x", "y", "weight"].map(|name| key(STANDARD, &format!("gaze/target/{name}"))),
            conversation: ["speaking", "user_speaking", "thinking"]
                .map(|name| key(STANDARD, &format!("conversation/{name}"))),
        }
    }

    /// What this kind of body would move by, and the face has no control for.
    pub fn missing(stack: &Stack, body: Body) -> Vec<String> {
        let used = PUBLISHED
            .iter()
            .filter(|own| own.2[body as usize])
            .map(|own| own.0)
            .chain(EYES.into_iter().flatten());
        let reaching = stack.reaching_leaves();
        let reaches = |path: &String| {
            stack.keys().iter().zip(&reaching).any(|(key, reaches)| key.path == *path && *reaches)
        };
        used.map(|name| format!("life/{name}")).filter(|path| !reaches(path)).collect()
    }

    pub fn publish(&self, frame: &Frame, device: &mut Device) {
        self.published
            .iter()
            .zip(PUBLISHED)
            .for_each(|(&key, (_, value, _))| device.feed(key, value(frame)));
    }

    /// A clip or a program on the standard's eyes says where they are, so life leaves them to it.
    pub fn aim(&self, eyes: [Vec2; 2], device: &mut Device) {
        let is_played = self.standard_eyes.iter().any(|&key| device.is_played(key));
        for ([yaw, pitch], angles) in
            self.eyes.into_iter().zip(if is_played { [Vec2::ZERO; 2] } else { eyes })
        {
            device.feed(yaw, angles.x);
            device.feed(pitch, angles.y);
        }
    }

    /// The viewer's right is the face's own left, which is +x.
    pub fn gaze_target(&self, device: &Device) -> Option<Vec3> {
        let [x, y, weight] = self.target.map(|key| device.value(key));
        (weight >= 0.5).then(|| PARTNER + (SCREEN * Vec2::new(x - 0.5, 0.5 - y)).extend(0.0))
    }

    pub fn conversation(&self, device: &Device) -> Conversation {
        let [speaking, listening, thinking] = self.conversation.map(|key| device.value(key) > 0.5);
        Conversation { speaking, listening, thinking }
    }
}
