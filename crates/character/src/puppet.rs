//! All that is measured once on a face, for any number of characters.

use alive_controls::{Leaves, default_stack};
use alive_fit::Outline;
use alive_life::{Overrides, SETTINGS};
use alive_mesh::centroid;
use alive_rig::{Face, Figure, Look};
use glam::Vec3;

use crate::eyes::Eyes;
use crate::lips::Lips;

/// On an average adult, in metres.
const MOUTH_TO_EYES: Vec3 = Vec3::new(0.0, 0.068, -0.025);

pub struct Puppet {
    pub figure: Figure,
    /// Where the lips meet at rest.
    pub mouth: Vec3,
    /// The text of the default stack's file.
    pub default_stack: String,
    pub(crate) leaves: Leaves,
    pub(crate) eyes: Eyes,
    pub(crate) lips: Option<Lips>,
    pub(crate) habits: Overrides,
}

impl Puppet {
    /// Without the margins of the `lips`, nothing keeps them shut. `habits` are the creator's own.
    pub fn new(
        face: &Face,
        look: Option<&Look>,
        lips: Option<&Outline>,
        habits: Overrides,
    ) -> Self {
        let rig = face.rig();
        let mouth = lips.map_or_else(
            || centroid(rig.rest().iter().map(|&point| (point, 1.0))),
            |lips| lips.centre(rig.rest()),
        );
        let eyes = Eyes::of(rig, mouth + MOUTH_TO_EYES);
        let figure =
            Figure::of(rig, look, mouth, (eyes.middle().y - mouth.y).max(MOUTH_TO_EYES.y / 2.0));
        let leaves = Leaves::discover(rig, &figure.materials);
        Self {
            default_stack: default_stack(rig, &leaves, eyes.reaches, &life_table(&habits)),
            lips: lips.map(|lips| Lips::of(face, lips)),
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
