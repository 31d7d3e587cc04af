//! Step 1: reshapes the stock rig to the creator's face.

use std::path::Path;

use alive_files::disk;
use alive_fit::{Identity, IdentityReport, TrackedFace, reshape};
use alive_project::{Plan, Project, ProjectError, Task, copy_fitted_rig};
use alive_release::checkpoint::{CORRESPONDENCE, RESHAPED_DNA, TRACKED_FACE};
use alive_retarget::Correspondence;
use alive_rig::Rig;
use alive_rig_import::RigFileError;

use crate::Result;
use crate::steps::Work;

const REPORT: &str = "identity.json";

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    /// The folder of a rig that was signed off, which is then copied and not fitted again.
    pub signed_rig: Option<&'a Path>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let (project, profile) = (step.project, &step.project.profile);
    let (stock_rig, settings) = (profile.stock_rig()?, &profile.settings.identity);
    let (stock, anatomy) = (&stock_rig.rig, profile.anatomy(&stock_rig.rig)?);
    let identity = if project.has_posed_clips {
        Identity::from_posed_rig(stock.clone(), &anatomy)
    } else if let Some(folder) = step.signed_rig {
        copy_fitted_rig(folder, work.out)?;
        let (rig, tracked) = (Rig::load(folder)?, TrackedFace::load(&folder.join(TRACKED_FACE))?);
        let correspondence = Correspondence::load(&folder.join(CORRESPONDENCE))?;
        let report =
            IdentityReport::measure([stock, &rig], &anatomy, &tracked, &correspondence, settings);
        return Ok(disk::write_json(&work.out.join(REPORT), &report)?);
    } else {
        let (clips, progress) =
            (project.identity_clips(), |done, total| work.progress(done, total));
        reshape(
            stock,
            &anatomy,
            &project.tracked_face(&clips)?,
            profile.shaping,
            settings,
            &progress,
        )
        .map_err(ProjectError::from_fit(&project.recordings[clips[0].recording].files.tracks))?
    };

    identity.rig.save(work.out)?;
    if let Some(dna) = &stock_rig.dna {
        let bytes = dna.reshaped(&identity.rig).map_err(RigFileError::dna(profile.rig_path()));
        disk::write(&work.out.join(RESHAPED_DNA), &bytes.map_err(ProjectError::from)?)?;
    }
    identity.tracked.save(&work.out.join(TRACKED_FACE))?;
    identity.correspondence.save(&work.out.join(CORRESPONDENCE))?;
    Ok(disk::write_json(&work.out.join(REPORT), &identity.report)?)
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

    pub fn all(&self) -> Result<Identity> {
        let (rig, tracked) = (self.reshaped_rig()?, self.tracked_face()?);
        Ok(Identity {
            rig,
            tracked,
            correspondence: self.correspondence()?,
            report: self.report()?,
        })
    }

    pub fn report(&self) -> Result<IdentityReport> {
        Ok(disk::read_json(&self.0.file(Task::Identity, REPORT))?)
    }
}
