//! A rig's controls, and the roles that their names imply.

use serde::{Deserialize, Serialize};

use crate::{arkit, metahuman};

/// A named slider, which is 0 in the rig's rest pose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub name: String,
    pub min: f32,
    pub max: f32,
    /// The ARKit name of a control whose name is not a standard one. If it is empty, the control
    /// does not stand for the shape that its name suggests.
    #[serde(rename = "stands_for", default, skip_serializing_if = "Option::is_none")]
    pub arkit_alias: Option<String>,
}

/// How lip sync sets a control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The trained correction model adjusts the control.
    Learned,
    /// The control copies the speech model's curve, if there is one, and is never learned. This
    /// covers blinks (not predictable from audio), the tongue (not tracked) and unknown controls.
    PassThrough,
    /// The control stays at this value.
    Held(f32),
}

impl Control {
    /// A control that runs from 0 to 1, as ARKit's do.
    pub fn unit(name: impl Into<String>) -> Self {
        Self { name: name.into(), min: 0.0, max: 1.0, arkit_alias: None }
    }

    /// The canonical ARKit name. MetaHuman controls have none: their shapes differ from ARKit's.
    pub fn arkit_name(&self) -> Option<&'static str> {
        let name = self.arkit_alias.as_ref().unwrap_or(&self.name);
        arkit::canonical_name(name).filter(|_| metahuman::stem(name).is_none())
    }

    /// Whether curves of its name must leave it alone, as another control does that job.
    pub fn is_superseded(&self) -> bool {
        self.arkit_alias.as_deref() == Some("")
    }

    pub fn role(&self) -> Role {
        if let Some(rest) = metahuman::quaternion_rest(&self.name) {
            Role::Held(rest)
        } else if self.has_prefix(&["nosewrinkleupper"]) {
            // Unreal holds this at 1. It only sets how far up the nose a wrinkle reaches.
            Role::Held(1.0)
        } else if self.has_prefix(&["eyelook"]) {
            Role::Held(0.0)
        } else if self.moves_mouth() || self.has_prefix(&["brow", "cheek", "nose", "eyecheek"]) {
            Role::Learned
        } else {
            Role::PassThrough
        }
    }

    /// The control's value in a neutral face.
    pub fn resting_value(&self) -> f32 {
        if let Role::Held(value) = self.role() { value } else { 0.0 }
    }

    pub fn resting_values(controls: &[Self]) -> Vec<f32> {
        controls.iter().map(Self::resting_value).collect()
    }

    pub fn moves_mouth(&self) -> bool {
        self.has_prefix(&["jaw", "mouth"])
    }

    pub fn moves_eyes(&self) -> bool {
        self.has_prefix(&["eye"])
    }

    /// Whether the lower-case ARKit or MetaHuman name starts with one of `prefixes`.
    fn has_prefix(&self, prefixes: &[&str]) -> bool {
        let standard_name =
            self.arkit_name().map(str::to_lowercase).or_else(|| metahuman::stem(&self.name));
        standard_name.is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lower_face_and_brows_are_learned_and_gaze_and_neck_are_held() {
        let cases = [
            ("mouthSmile_L", Role::Learned),
            ("CTRL_expressions.mouthLipsPurseUL", Role::Learned),
            ("ctrl_expressions_eyecheekraisel", Role::Learned),
            ("eyeBlinkLeft", Role::PassThrough),
            ("CTRL_expressions.tongueUp", Role::PassThrough),
            ("mouthful", Role::PassThrough),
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
