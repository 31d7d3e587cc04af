//! Draws a creator's rig beside frames that it was not made from, to measure the likeness.

use alive_fit::Subset;
use alive_math::statistics::evenly_spaced;
use alive_project::{Creator, Plan, Task};
use alive_render::Painter;

use crate::Result;
use crate::likeness::portrait::{Portrait, Sitter};
use crate::likeness::shots::candidates;
use crate::steps::ceiling::CeilingOutput;
use crate::steps::identity::IdentityOutput;
use crate::steps::likeness::LikenessOutput;

/// Returns up to `count` portraits, evenly spread over the validation or test clips of the first recording.
pub fn held_out_portraits(
    creator: &Creator,
    subset: Subset,
    count: usize,
    pixels: (u32, u32),
) -> Result<Vec<Portrait>> {
    let plan = Plan::open(creator)?;
    [Task::Likeness, Task::Ceiling]
        .into_iter()
        .try_for_each(|task| plan.require(plan.job(task)))?;
    let (project, identity) = (&plan.project, IdentityOutput(&plan).all()?);
    let (stock, skin) =
        (project.profile.stock_rig()?, LikenessOutput(&plan).skin(identity.rig.rest().len())?);
    let (anatomy, bare) = (project.profile.anatomy(&stock.rig)?, stock.look(&identity.rig));
    let painters = [bare.clone().with_skin(skin.as_ref()), bare].map(Painter::new);
    let sitter = Sitter::new(&identity, CeilingOutput(&plan).face()?, &anatomy, &painters);
    let clips = project.clips_of(0).into_iter().filter(|clip| clip.subset == subset);
    let frames =
        clips.map(|clip| candidates(clip, &identity)).collect::<Result<Vec<_>>>()?.concat();
    let stills = project.recordings[0].stills();
    let shots = evenly_spaced(frames.len(), count)
        .filter_map(|n| frames[n].clone().read(stills.as_ref()?, 1.0));
    Ok(shots.map(|shot| sitter.portrait(&shot, pixels)).collect())
}
