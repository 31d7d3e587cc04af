//! The measurements of a face, which any number of characters can share.

use std::path::Path;

use alive_controls::{DefaultStack, Leaves, Mixer, Sources, Stack, StackFile, default_stack};
use alive_math::{centroid, components};
use alive_retarget::Outline;
use alive_rig::{BodyBones, BodyRig, Face, Materials};
use glam::Vec3;

use crate::character::eyes::{AimTable, Eyes};
use crate::character::iris::with_irises;
use crate::character::life_keys::IdleKeys;
use crate::character::lips::LipGuard;
use crate::character::static_eyes::with_turning_eyeballs;
use crate::life::{Overrides, SETTINGS};

/// The offset from the mouth to the midpoint of the eyes on an average adult, in metres.
const MOUTH_TO_EYES: Vec3 = Vec3::new(0.0, 0.068, -0.025);
const ALWAYS_VALID: &str = "the default stack is valid for any rig";

pub struct CharacterAsset {
    /// The face to animate. Eyeballs that were static in the source rig can turn here.
    pub face: Face,
    pub body_rig: BodyRig,
    /// The position where the lips meet at rest.
    pub mouth: Vec3,
    /// The default stack as TOML for a user to edit, with the rig-specific lines commented out.
    pub stack_template: String,
    pub(crate) default_stack: String,
    pub(crate) aim_table: AimTable,
    pub(crate) leaves: Leaves,
    pub(crate) eyes: Eyes,
    pub(crate) lips: Option<LipGuard>,
    pub(crate) habits: Overrides,
}

impl CharacterAsset {
    /// Without `lips` there is no lip guard. `habits` are idle settings measured from footage.
    pub fn new(
        face: &Face,
        materials: Option<&Materials>,
        bones: Option<BodyBones>,
        lips: Option<&Outline>,
        habits: Overrides,
    ) -> Self {
        let component_ids = components(face.rig().rest().len(), &face.rig().parts().triangles);
        let midline = lips.map_or(0.0, |lips| lips.centre(face.rig().rest()).x);
        let face =
            with_turning_eyeballs(face, &component_ids, midline).unwrap_or_else(|| face.clone());
        let rig = face.rig();
        let mouth = lips.map_or_else(
            || centroid(rig.rest().iter().map(|&vertex| (vertex, 1.0))),
            |lips| lips.centre(rig.rest()),
        );
        let eyes = Eyes::measure(rig, &component_ids, mouth + MOUTH_TO_EYES);
        let eye_height = (eyes.middle().y - mouth.y).max(MOUTH_TO_EYES.y / 2.0);
        let body_rig = BodyRig::new(rig, materials, bones, mouth, eye_height);
        let leaves = Leaves::discover(rig, &body_rig.materials);
        let DefaultStack { full_text, template } =
            default_stack(rig, &leaves, eyes.ranges, &format_life_table(&habits));
        // Calibrate on the default stack. Calibrating on a user's would cancel their eye settings.
        let stack = Stack::new("", leaves.clone(), &parse_default_stack(&full_text), Path::new(""));
        let mut mixer = stack.and_then(Mixer::new).expect(ALWAYS_VALID);
        let keys = IdleKeys::new(mixer.stack());
        let aim_table = eyes.build_aim_table(|angles| {
            keys.aim(angles, &mut mixer);
            mixer.resolve(Sources::All);
            mixer.leaves()[..leaves.morph_count].into()
        });
        Self {
            stack_template: template,
            default_stack: full_text,
            aim_table,
            lips: lips.map(|lips| LipGuard::new(&face, lips)),
            face: with_irises(&face, &eyes).unwrap_or(face),
            body_rig,
            mouth,
            leaves,
            eyes,
            habits,
        }
    }

    /// The origin of the positions that idle motion uses.
    pub fn between_eyes(&self) -> Vec3 {
        self.eyes.middle()
    }
}

pub(crate) fn parse_default_stack(default_stack: &str) -> StackFile {
    toml::from_str(default_stack).expect(ALWAYS_VALID)
}

/// Formats the `[life]` table. Its lines are commented out, so that a user's copy does not override
/// the habits measured for a later release.
fn format_life_table(habits: &Overrides) -> String {
    let settings = SETTINGS.iter().map(|setting| {
        let habit = habits.numbers.get(setting.name);
        let (value, note) = habit.map_or((setting.default, ""), |value| (*value, " Measured."));
        let (line, [low, high]) = (format!("{} = {value}", setting.name), setting.range);
        format!("# {line:36} # {} From {low} to {high}.{note}\n", setting.help)
    });
    let extra_lines = "# body = \"soft\"                        # Or \"rigid\", or \"neckless\".\n\
        # importance = { leaf = 0.5 }          # The importance of each kind of stimulus. The default is 1.\n";
    [extra_lines.to_owned()].into_iter().chain(settings).collect()
}
