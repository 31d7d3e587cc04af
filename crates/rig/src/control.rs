//! A rig's sliders, and what their names say about them.

use serde::{Deserialize, Serialize};

use crate::{arkit, metahuman};

/// A named slider. The rig's resting face has it at 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub name: String,
    pub min: f32,
    pub max: f32,
    /// The ARKit name that a profile gave to a control whose own name says nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<String>,
}

/// What speech does to a control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The correction moves it.
    Learned,
    /// It follows the driver's curve, if there is one. Sound does not tell when this person blinks,
    /// no tracker sees the tongue, and a control with an unknown name might do anything.
    Passed,
    /// It stays at this value.
    Held(f32),
}

impl Control {
    /// A control that runs from 0 to 1, as ARKit's do.
    pub fn unit(name: impl Into<String>) -> Self {
        Self { name: name.into(), min: 0.0, max: 1.0, stands_for: None }
    }

    /// `None` for a MetaHuman's controls too, whose shapes differ even where the names agree.
    pub fn arkit_name(&self) -> Option<&'static str> {
        let name = self.stands_for.as_ref().unwrap_or(&self.name);
        arkit::meaning(name).filter(|_| metahuman::stem(name).is_none())
    }

    pub fn role(&self) -> Role {
        if let Some(rest) = metahuman::quaternion_rest(&self.name) {
            Role::Held(rest)
        } else if self.is_one_of(&["nosewrinkleupper"]) {
            // As Unreal has it. It only says how far up the nose a wrinkle reaches.
            Role::Held(1.0)
        } else if self.is_one_of(&["eyelook"]) {
            Role::Held(0.0)
        } else if self.moves_mouth() || self.is_one_of(&["brow", "cheek", "nose", "eyecheek"]) {
            Role::Learned
        } else {
            Role::Passed
        }
    }

    /// Its value in a face that does nothing.
    pub fn resting_value(&self) -> f32 {
        if let Role::Held(value) = self.role() { value } else { 0.0 }
    }

    pub fn moves_mouth(&self) -> bool {
        self.is_one_of(&["jaw", "mouth"])
    }

    /// Whether it moves the eyes or their lids.
    pub fn moves_eyes(&self) -> bool {
        self.is_one_of(&["eye"])
    }

    /// Whether its ARKit or MetaHuman name starts with one of these, in lower case.
    fn is_one_of(&self, starts: &[&str]) -> bool {
        let known =
            self.arkit_name().map(str::to_lowercase).or_else(|| metahuman::stem(&self.name));
        known.is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speech_learns_the_lower_face_and_brows_and_leaves_gaze_and_neck_at_rest() {
        let cases = [
            ("mouthSmile_L", Role::Learned),
            ("CTRL_expressions.mouthLipsPurseUL", Role::Learned),
            ("ctrl_expressions_eyecheekraisel", Role::Learned),
            ("eyeBlinkLeft", Role::Passed),
            ("CTRL_expressions.tongueUp", Role::Passed),
            ("mouthful", Role::Passed),
            ("eyeLookUpLeft", Role::Held(0.0)),
            ("head.qx", Role::Held(0.0)),
            ("head.qw", Role::Held(1.0)),
            ("CTRL_expressions.noseWrinkleUpperR", Role::Held(1.0)),
        ];
        for (name, role) in cases {
            assert_eq!(Control::unit(name).role(), role, "{name}");
        }
    }
}
