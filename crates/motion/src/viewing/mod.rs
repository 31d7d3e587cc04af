//! A creator's reviews with all that a browser needs to show them.

mod footage;
mod timing;

use alive_rig::{HEAD_VIEW_HEIGHT, MOUTH_TO_HEAD_CENTRE};
use std::path::Path;

use alive_export::web::{Camera, Pack};
use alive_files::{disk, has_extension};
use alive_fit::TrackedFace;
use alive_project::{Creator, Decisions, JobState, Plan, Task};
use alive_release::ReleaseError;
use alive_rig::Rig;
use glam::Vec3;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::Result;
use crate::pictures::cells::TRACKER_GREY;
use crate::pictures::identity::identity_figures;
use crate::pictures::timing::WIDEST_JAW;
use crate::review::{Gate, Subject};
use crate::steps::identity::IdentityOutput;

/// Their rig and the tracked face, lined up with each other.
struct Heads {
    rig: Rig,
    tracked: TrackedFace,
    mouth: Vec3,
}

/// The `Reviews` of the web crate's `types.d.ts`, with the names of those that are built.
pub fn pack_reviews(creator: &Creator) -> Result<(Vec<u8>, Vec<String>)> {
    let (plan, decisions, pack) =
        (Plan::open(creator)?, Decisions::read(creator)?, Pack::default());
    plan.require(plan.job(Task::Identity))?;
    let (rig, tracked) =
        (IdentityOutput(&plan).their_rig()?, IdentityOutput(&plan).tracked_face()?);
    let heads = Heads {
        mouth: IdentityOutput(&plan).cover()?.rig_mouth().centre(rig.rest()),
        rig,
        tracked,
    };
    let describe = |gate: &Gate| {
        let is_built = gate
            .picture(&plan)
            .is_none_or(|(task, _)| plan.state(plan.job(task)) == JobState::Done);
        let signed = gate.signed(&decisions);
        let mut review = json!({
            "name": gate.name(),
            "fingerprint": gate.fingerprint,
            "state": gate.state(&decisions).name(),
            "by": signed.and_then(|own| own.by.as_ref()),
            "note": signed.map(|own| &own.note),
            "question": question(gate),
            "figures": [],
            "warnings": [],
            "is_built": is_built,
        });
        match gate.subject {
            Subject::Identity => add_identity(&mut review, &plan, &heads, &pack)?,
            Subject::Timing { number, .. } if is_built => {
                timing::add(&mut review, &plan, number, &heads.rig, &heads.tracked, &pack)?
            }
            _ => {}
        }
        Ok(review)
    };
    let reviews =
        crate::review::gates(&plan).par_iter().map(describe).collect::<Result<Vec<_>>>()?;
    let built = reviews
        .iter()
        .filter(|own| own["is_built"] == true)
        .filter_map(|own| own["name"].as_str())
        .map(String::from)
        .collect();
    let their_rig = movable(&heads.rig, heads.mouth, &pack);
    Ok((
        pack.finish(&json!({"creator": creator.name, "their_rig": their_rig, "reviews": reviews})),
        built,
    ))
}

/// Writes them as one page, and returns the names of those that it can sign.
pub fn write_review_page(creator: &Creator, out: &Path) -> Result<Vec<String>> {
    if !has_extension(out, "html") {
        return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "html" }.into());
    }
    let (pack, built) = pack_reviews(creator)?;
    Ok(disk::write(out, alive_export::web::review_page(creator.name.as_str(), &pack).as_bytes())
        .map(|()| built)?)
}

fn question(gate: &Gate) -> String {
    match &gate.subject {
        Subject::Identity => {
            "Has their rig the tracked head's shape, with smooth skin and lips that part and meet?"
                .into()
        }
        Subject::Timing { recording, .. } => {
            format!("In {recording}, do all three mouths move with what you hear?")
        }
        Subject::Exclusion(loss) => {
            format!("May {loss} be left out? Leaving out held-out footage changes the scores.")
        }
    }
}

/// With a morph for the jaw and one for a blink.
fn movable(rig: &Rig, mouth: Vec3, pack: &Pack) -> Value {
    let poses = [&[("jawOpen", WIDEST_JAW)][..], &[("eyeBlinkLeft", 1.0), ("eyeBlinkRight", 1.0)]];
    let surface = pack.rig_surface(rig, mouth);
    pack.mesh(surface, rig.rest(), &poses.map(|values| rig.pose(&rig.arkit_values(values))))
}

fn add_identity(
    review: &mut Value,
    plan: &Plan,
    Heads { tracked, mouth, .. }: &Heads,
    pack: &Pack,
) -> Result<()> {
    let (report, stock) =
        (IdentityOutput(&plan).identity_report()?, plan.project.profile.stock_rig()?.rig);
    let surface = pack.surface(&tracked.triangles, tracked.rest.iter().map(|_| TRACKER_GREY[0]));
    review["identity"] = json!({
        "camera": Camera { centre: (mouth + MOUTH_TO_HEAD_CENTRE).into(), height: HEAD_VIEW_HEIGHT },
        "stock": movable(&stock, *mouth, pack),
        "tracked": pack.mesh(surface, &tracked.rest, &[]),
    });
    (review["figures"], review["warnings"]) =
        (json!([identity_figures(&report)]), json!(report.warnings));
    Ok(())
}
