//! Step 1, second job: bakes the creator's skin, and draws their rig beside frames of them.

use alive_files::{FileError, disk};
use alive_fit::Identity;
use alive_project::{JobState, Plan, Project, Task};
use alive_render::Painter;
use alive_rig::{Face, SKIN_FILES, SkinTexture};
use alive_rig_import::gltf_file::entries;
use alive_skin::{Subject, bake};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::likeness::portrait::{Portrait, Sitter};
use crate::likeness::shots::{NoShots, find_shots, front_and_turned};
use crate::pictures::identity::identity_sheet;
use crate::steps::{IdentityOutput, Work};

pub(crate) const IDENTITY_PICTURE: &str = "identity.png";
const SUMMARY: &str = "likeness.json";

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The label of each portrait.
    pub portraits: Vec<String>,
    /// Says where the skin comes from, or why there is none.
    pub skin: String,
}

fn portrait_file(index: usize) -> String {
    format!("portrait{index}.jpg")
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let (project, identity) = (step.project, step.identity.all()?);
    let (Identity { rig, correspondence, report, .. }, stock) =
        (&identity, project.profile.stock_rig()?);
    let (anatomy, bare) = (&project.profile.anatomy(&stock.rig)?, stock.look(rig));
    let found = find_shots(project, &identity)?;
    let shots = found.as_deref().unwrap_or_default();
    let is_textured = stock
        .avatar
        .as_ref()
        .is_some_and(|avatar| !entries(&avatar.model.document.json["textures"]).is_empty());
    let obstacle = match &found {
        Err(NoShots::NoVideo) => {
            Some("The profile names no video, so there is no picture of the person to compare.")
        }
        Err(NoShots::NotInPixels) => {
            Some("The tracks are not in the video's pixels, so no frame can be matched to the rig.")
        }
        Err(NoShots::Unreadable) => Some(
            "ffmpeg is missing, or finds no such frames in the video, so there is no picture of the person.",
        ),
        _ if !project.profile.bakes_skin => Some("The profile turns their skin off."),
        _ if is_textured || anatomy.is_drawn => Some("The rig keeps its own colours."),
        _ => None,
    };
    let subject = Subject { rig, anatomy, correspondence, is_reshaped: report.reshaped };
    let skin = obstacle.is_none().then(|| bake(subject, shots)).flatten();
    skin.iter().try_for_each(|skin| skin.save(work.out))?;

    let painters = [bare.clone().with_skin(skin.as_ref()), bare].map(Painter::new);
    let sitter = Sitter::new(&identity, Face::plain(rig.clone()), anatomy, &painters);
    let portraits = Vec::from_iter(
        front_and_turned(shots).map(|(label, shot)| (label, sitter.portrait(shot, Portrait::SIZE))),
    );
    for (index, (_, portrait)) in portraits.iter().enumerate() {
        disk::write(&work.out.join(portrait_file(index)), &portrait.strip_as_jpeg())?;
    }
    let baked = format!(
        "Their skin is baked from {} frames, so releases hold a picture of their face.",
        shots.len()
    );
    let summary = Summary {
        portraits: portraits.iter().map(|(label, _)| label.to_string()).collect(),
        skin: skin.map_or(
            obstacle
                .unwrap_or(
                    "The frames show no face where the tracks are, so their skin is not baked.",
                )
                .into(),
            |_| baked,
        ),
    };
    disk::write_json(&work.out.join(SUMMARY), &summary)?;
    let sheet = identity_sheet(
        &project.creator.name,
        &stock.rig,
        anatomy,
        &identity,
        &painters,
        portraits,
        &summary.skin,
    )?;
    work.save_picture(IDENTITY_PICTURE, &sheet)
}

#[derive(Clone, Copy)]
pub(crate) struct LikenessOutput<'a>(pub &'a Plan);

impl LikenessOutput<'_> {
    fn is_done(&self) -> bool {
        self.0.state(self.0.job(Task::Likeness)) == JobState::Done
    }

    fn has_skin(&self) -> bool {
        self.0.file(Task::Likeness, SKIN_FILES[0]).exists() && self.is_done()
    }

    /// There is none while the job is out of date, so turning the skin off takes effect at once.
    pub fn skin(&self, vertices: usize) -> Result<Option<SkinTexture>> {
        Ok(self
            .has_skin()
            .then(|| SkinTexture::load(&self.0.job(Task::Likeness).folder, vertices))
            .transpose()?)
    }

    pub fn skin_hash(&self) -> Result<Option<String>> {
        let image = self.0.file(Task::Likeness, SKIN_FILES[0]);
        Ok(self.has_skin().then(|| self.0.project.hashes.of_file(&image)).transpose()?)
    }

    pub fn summary(&self) -> Result<Summary> {
        Ok(if self.is_done() {
            disk::read_json(&self.0.file(Task::Likeness, SUMMARY))?
        } else {
            Summary::default()
        })
    }

    /// Returns a JPEG with the pictures of [`Portrait::CAPTIONS`] side by side.
    pub fn portrait(&self, index: usize) -> Result<Vec<u8>> {
        let path = self.0.file(Task::Likeness, &portrait_file(index));
        Ok(std::fs::read(&path).map_err(FileError::io(&path))?)
    }
}
