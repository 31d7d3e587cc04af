//! Packs a creator's reviews with everything that a browser needs to show them.

mod footage;
mod timing;

use std::path::Path;

use alive_avatar::StockRig;
use alive_export::web::{Camera, Pack, review_page};
use alive_files::{disk, has_extension};
use alive_fit::TrackedFace;
use alive_project::{Creator, Decisions, JobState, Plan, Task};
use alive_release::ReleaseError;
use alive_rig::{Framing, Look, Rig, SkinTexture};
use glam::Vec3;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::Result;
use crate::likeness::portrait::Portrait;
use crate::pictures::cells::TRACKER_GREY;
use crate::pictures::identity::describe_identity;
use crate::pictures::timing::MAX_JAW_OPEN;
use crate::review::{RequiredReview, Subject, required_reviews};
use crate::steps::identity::IdentityOutput;
use crate::steps::likeness::LikenessOutput;

/// The reshaped rig and the tracked face, aligned with each other.
struct Heads {
    stock: StockRig,
    rig: Rig,
    tracked: TrackedFace,
    mouth: Vec3,
    skin: Option<SkinTexture>,
}

/// Returns the packed data (`Reviews` in the web pages' `types.d.ts`), and the names of the
/// reviews that are ready to sign.
pub fn pack_reviews(creator: &Creator) -> Result<(Vec<u8>, Vec<String>)> {
    let (plan, decisions, pack) =
        (Plan::open(creator)?, Decisions::read(creator)?, Pack::default());
    plan.require(plan.job(Task::Identity))?;
    let identity = IdentityOutput(&plan);
    let (rig, tracked) = (identity.reshaped_rig()?, identity.tracked_face()?);
    let heads = Heads {
        mouth: identity.correspondence()?.rig_mouth().centre(rig.rest()),
        skin: LikenessOutput(&plan).skin(rig.rest().len())?,
        rig,
        tracked,
        stock: plan.project.profile.stock_rig()?,
    };
    let describe = |review: &RequiredReview| {
        let is_done = |task| plan.state(plan.job(task)) == JobState::Done;
        let is_built = review.picture(&plan).is_none_or(|(task, _)| is_done(task));
        let sign_off = review.sign_off(&decisions);
        let mut entry = json!({
            "name": review.name(),
            "fingerprint": review.fingerprint,
            "state": review.state(&decisions).name(),
            "decision": review.decision_id(&decisions),
            "by": sign_off.and_then(|sign_off| sign_off.reviewer.as_ref()),
            "note": sign_off.map(|sign_off| &sign_off.note),
            "question": question(review),
            "figures": [],
            "warnings": [],
            "is_built": is_built,
        });
        let Heads { rig, tracked, .. } = &heads;
        match &review.subject {
            Subject::Identity => add_identity(&mut entry, &plan, &heads, &pack)?,
            Subject::Timing { index, .. } if is_built => {
                timing::add_timing(&mut entry, &plan, *index, rig, tracked, &pack)?
            }
            Subject::Exclusion(exclusion) => {
                let index = plan.project.recording_named(&exclusion.recording);
                if let Some(index) = index.filter(|&index| is_done(Task::Timing(index))) {
                    let frames = exclusion.frames[0]..exclusion.frames[1];
                    timing::add_excluded(&mut entry, &plan, index, &frames, rig, tracked, &pack)?
                }
            }
            _ => {}
        }
        Ok(entry)
    };
    let reviews = required_reviews(&plan).par_iter().map(describe).collect::<Result<Vec<_>>>()?;
    let ready = reviews.iter().filter(|entry| entry["is_built"] == true);
    let names = ready.filter_map(|entry| entry["name"].as_str()).map(String::from).collect();
    let reshaped_rig = pack_rig(&heads.rig, heads.skin.as_ref(), &heads, &pack);
    let contents = json!({"creator": creator.name, "their_rig": reshaped_rig, "reviews": reviews});
    Ok((pack.finish(&contents), names))
}

/// Writes the reviews as one page, and returns the names of those that are ready to sign.
pub fn write_review_page(creator: &Creator, out: &Path) -> Result<Vec<String>> {
    if !has_extension(out, "html") {
        return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "html" }.into());
    }
    let (pack, names) = pack_reviews(creator)?;
    disk::write(out, review_page(creator.name.as_str(), &pack).as_bytes())?;
    Ok(names)
}

fn question(review: &RequiredReview) -> String {
    match &review.subject {
        Subject::Identity => {
            "Does their rig look like this person, with smooth skin and lips that part and meet?"
                .into()
        }
        Subject::Timing { recording, .. } => {
            format!("In {recording}, do all three mouths move with what you hear?")
        }
        Subject::Exclusion(exclusion) => {
            format!("May {exclusion} be left out? Leaving out held-out footage changes the scores.")
        }
    }
}

/// Packs a rig with one morph target for the jaw and one for a blink.
fn pack_rig(rig: &Rig, skin: Option<&SkinTexture>, heads: &Heads, pack: &Pack) -> Value {
    let poses =
        [&[("jawOpen", MAX_JAW_OPEN)][..], &[("eyeBlinkLeft", 1.0), ("eyeBlinkRight", 1.0)]];
    let surface = pack.rig_surface(heads.stock.look(rig).with_skin(skin), rig.rest(), heads.mouth);
    pack.mesh(surface, rig.rest(), &poses.map(|values| rig.pose(&rig.arkit_values(values))))
}

fn add_identity(
    entry: &mut Value,
    plan: &Plan,
    heads @ Heads { tracked, mouth, stock, rig, skin }: &Heads,
    pack: &Pack,
) -> Result<()> {
    let report = IdentityOutput(plan).report()?;
    let summary = LikenessOutput(plan).summary()?;
    let portrait = |(index, label)| {
        Ok(json!({"label": label, "strip": pack.bytes(LikenessOutput(plan).portrait(index)?)}))
    };
    let surface = pack.surface(&Look::plain(&tracked.triangles, tracked.rest.len(), TRACKER_GREY));
    entry["identity"] = json!({
        "camera": Camera::from(Framing::of_head(stock.rig.rest(), *mouth)),
        "stock": pack_rig(&stock.rig, None, heads, pack),
        "bare": skin.as_ref().map(|_| pack_rig(rig, None, heads, pack)),
        "captions": Portrait::CAPTIONS,
        "portraits": summary.portraits.iter().enumerate().map(portrait).collect::<Result<Vec<_>>>()?,
        "tracked": pack.mesh(surface, &tracked.rest, &[]),
    });
    (entry["figures"], entry["warnings"]) =
        (json!([describe_identity(&report), summary.skin]), json!(report.warnings));
    Ok(())
}
