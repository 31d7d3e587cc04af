//! Step 1: their rig.

use alive_fit::{Identity, IdentityReport, TrackedFace, reshape};
use alive_retarget::{Correspondence, RigAnatomy};
use alive_rig::Rig;

use super::Work;
use crate::plan::{Plan, Task};
use crate::rig_file::{RigFile, dna_error};
use crate::{Error, Result, disk, pictures};

pub(crate) const IDENTITY_PICTURE: &str = "identity.png";
/// Only where the stock rig is a DNA file.
pub(crate) const THEIR_DNA: &str = "face.dna";
/// The tracked face before and after it is lined up with the rig.
pub(crate) const STUDIED_FACE: &str = "studied.npz";
pub(crate) const TRACKED: &str = "tracked.npz";
pub(crate) const COVER: &str = "cover.npz";
const REPORT: &str = "identity.json";

pub(super) fn run(work: &Work) -> Result<()> {
    let project = &work.plan.project;
    let RigFile { rig: stock, dna } = project.profile.stock_rig()?;
    let anatomy = RigAnatomy::of(&stock).map_err(Error::fit(project.profile.rig_path()))?;
    let clips = project.identity_clips();
    let tracked = match project.signed_face {
        Some(_) => TrackedFace::load(&project.creator.signed_face())?,
        None => project.study(&clips)?,
    };
    tracked.save(&work.out.join(STUDIED_FACE))?;
    let progress = |done, total| work.progress(done, total);
    let identity = if project.is_posed {
        Identity::of_posed(stock.clone(), &anatomy)
    } else {
        let shaping = (project.profile.shaping, &project.profile.settings.identity);
        reshape(&stock, &anatomy, &tracked, shaping, &progress)
            .map_err(Error::fit(&project.recordings[clips[0].recording].files.tracks))?
    };

    identity.rig.save(work.out)?;
    if let Some(dna) = dna {
        disk::write(
            &work.out.join(THEIR_DNA),
            &dna.reshaped(&identity.rig).map_err(dna_error(project.profile.rig_path()))?,
        )?;
    }
    identity.tracked.save(&work.out.join(TRACKED))?;
    identity.cover.save(&work.out.join(COVER))?;
    disk::write_json(&work.out.join(REPORT), &identity.report)?;
    work.save_picture(
        IDENTITY_PICTURE,
        &pictures::identity(&project.creator.name, &stock, &anatomy, &identity)?,
    )
}

impl Plan {
    pub fn their_rig(&self) -> Result<Rig> {
        Ok(Rig::load(&self.job(Task::Identity).folder)?)
    }

    pub fn tracked_face(&self) -> Result<TrackedFace> {
        Ok(TrackedFace::load(&self.file(Task::Identity, TRACKED))?)
    }

    pub fn cover(&self) -> Result<Correspondence> {
        Ok(Correspondence::load(&self.file(Task::Identity, COVER))?)
    }

    pub fn identity_report(&self) -> Result<IdentityReport> {
        disk::read_json(&self.file(Task::Identity, REPORT))
    }
}
