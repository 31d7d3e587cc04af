//! All that is measured once on a face, for any number of characters.

use std::path::Path;

use alive_controls::{DefaultStack, Device, Leaves, Sources, Stack, StackFile, default_stack};
use alive_math::centroid;
use alive_retarget::Outline;
use alive_rig::{BodyRig, Face, Materials};
use glam::Vec3;

use crate::character::eyes::{AimTable, Eyes};
use crate::character::iris::with_irises;
use crate::character::life_keys::LifeKeys;
use crate::character::lips::Lips;
use crate::character::loose_eyes::with_turning_eyeballs;
use crate::life::{Overrides, SETTINGS};

/// On an average adult, in metres.
const MOUTH_TO_EYES: Vec3 = Vec3::new(0.0, 0.068, -0.025);
const VALID: &str = "the default stack is valid for any rig";

pub struct CharacterAsset {
    /// The one that a character's controls are for. Its eyeballs turn, if it has any.
    pub face: Face,
    pub figure: BodyRig,
    /// Where the lips meet at rest.
    pub mouth: Vec3,
    /// The default stack, as a file for a user to start from.
    pub stack_to_edit: String,
    pub(crate) default_stack: String,
    pub(crate) aims: AimTable,
    pub(crate) leaves: Leaves,
    pub(crate) eyes: Eyes,
    pub(crate) lips: Option<Lips>,
    pub(crate) habits: Overrides,
}

impl CharacterAsset {
    /// Without the margins of the `lips`, nothing keeps them shut. `habits` are the creator's own.
    pub fn new(
        face: &Face,
        look: Option<&Materials>,
        lips: Option<&Outline>,
        habits: Overrides,
    ) -> Self {
        let face = with_turning_eyeballs(face).unwrap_or_else(|| face.clone());
        let rig = face.rig();
        let mouth = lips.map_or_else(
            || centroid(rig.rest().iter().map(|&point| (point, 1.0))),
            |lips| lips.centre(rig.rest()),
        );
        let eyes = Eyes::of(rig, mouth + MOUTH_TO_EYES);
        let figure =
            BodyRig::of(rig, look, mouth, (eyes.middle().y - mouth.y).max(MOUTH_TO_EYES.y / 2.0));
        let leaves = Leaves::discover(rig, &figure.materials);
        let DefaultStack { whole, to_edit } =
            default_stack(rig, &leaves, eyes.reaches, &life_table(&habits));
        // On the default stack, so that it does not undo what a user's own does to the eyes.
        let mut device = Stack::new("", leaves.clone(), &parsed(&whole), Path::new(""))
            .and_then(Device::new)
            .expect(VALID);
        let keys = LifeKeys::of(device.stack());
        let aims = eyes.aim_table(|asked| {
            keys.aim(asked, &mut device);
            device.resolve(Sources::All);
            device.leaves()[..leaves.morphs].into()
        });
        Self {
            stack_to_edit: to_edit,
            default_stack: whole,
            aims,
            lips: lips.map(|lips| Lips::of(&face, lips)),
            face: with_irises(&face, &eyes).unwrap_or(face),
            figure,
            mouth,
            leaves,
            eyes,
            habits,
        }
    }

    /// Where life's places are counted from.
    pub fn between_eyes(&self) -> Vec3 {
        self.eyes.middle()
    }
}

pub(crate) fn parsed(default_stack: &str) -> StackFile {
    toml::from_str(default_stack).expect(VALID)
}

/// All as comments, so that a later release's measurements still get through.
fn life_table(habits: &Overrides) -> String {
    let settings = SETTINGS.iter().map(|setting| {
        let (value, measured) = habits
            .numbers
            .get(setting.name)
            .map_or((setting.default, ""), |own| (*own, " Measured."));
        let (line, [low, high]) = (format!("{} = {value}", setting.name), setting.range);
        format!("# {line:36} # {} From {low} to {high}.{measured}\n", setting.about)
    });
    let others = "# body = \"soft\"                        # Or \"rigid\", or \"neckless\".\n\
        # importance = { leaf = 0.5 }          # By a stimulus's kind. Other kinds have 1.\n";
    [others.to_owned()].into_iter().chain(settings).collect()
}
