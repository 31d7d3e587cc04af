//! Step 1: reshapes the stock rig to the creator's face.

use alive_files::disk;
use alive_fit::{Identity, IdentityReport, TrackedFace, reshape};
use alive_project::{Plan, Project, ProjectError, Task, UNALIGNED_FACE};
use alive_release::checkpoint::{CORRESPONDENCE, RESHAPED_DNA, TRACKED_FACE};
use alive_retarget::Correspondence;
use alive_rig::Rig;
use alive_rig_import::RigFileError;

use crate::Result;
use crate::pictures::identity::identity_sheet;
use crate::steps::Work;

pub(crate) const IDENTITY_PICTURE: &str = "identity.png";
const REPORT: &str = "identity.json";

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    /// If true, the rig is rebuilt from the face stored at sign-off instead of from the clips.
    pub is_signed: bool,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let (project, profile) = (step.project, &step.project.profile);
    let stock_rig = profile.stock_rig()?;
    let (stock, anatomy) = (&stock_rig.rig, profile.anatomy(&stock_rig.rig)?);
    let clips = project.identity_clips();
    let face = match step.is_signed {
        true => TrackedFace::load(&project.creator.signed_face())?,
        false => project.tracked_face(&clips)?,
    };
    face.save(&work.out.join(UNALIGNED_FACE))?;
    let progress = |done, total| work.progress(done, total);
    let identity = if project.has_posed_clips {
        Identity::from_posed_rig(stock.clone(), &anatomy)
    } else {
        reshape(stock, &anatomy, &face, profile.shaping, &profile.settings.identity, &progress)
            .map_err(ProjectError::from_fit(&project.recordings[clips[0].recording].files.tracks))?
    };

    identity.rig.save(work.out)?;
    if let Some(dna) = &stock_rig.dna {
        let bytes = dna.reshaped(&identity.rig).map_err(RigFileError::dna(profile.rig_path()));
        disk::write(&work.out.join(RESHAPED_DNA), &bytes.map_err(ProjectError::from)?)?;
    }
    identity.tracked.save(&work.out.join(TRACKED_FACE))?;
    identity.correspondence.save(&work.out.join(CORRESPONDENCE))?;
    disk::write_json(&work.out.join(REPORT), &identity.report)?;
    let sheet = identity_sheet(&project.creator.name, &stock_rig, &anatomy, &identity)?;
    work.save_picture(IDENTITY_PICTURE, &sheet)
}

#[derive(Clone, Copy)]
pub(crate) struct IdentityOutput<'a>(pub &'a Plan);

impl IdentityOutput<'_> {
    pub fn reshaped_rig(&self) -> Result<Rig> {
        Ok(Rig::load(&self.0.job(Task::Identity).folder)?)
    }

    pub fn tracked_face(&self) -> Result<TrackedFace> {
        Ok(TrackedFace::load(&self.0.file(Task::Identity, TRACKED_FACE))?)
    }

    pub fn correspondence(&self) -> Result<Correspondence> {
        Ok(Correspondence::load(&self.0.file(Task::Identity, CORRESPONDENCE))?)
    }

    pub fn report(&self) -> Result<IdentityReport> {
        Ok(disk::read_json(&self.0.file(Task::Identity, REPORT))?)
    }
}
