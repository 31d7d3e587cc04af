//! `alive studio` and `alive review`: the web pages for reviews and sign-offs.

use std::path::Path;
use std::sync::Arc;

use alive_files::Name;
use alive_motion::{Imported, ReviewRecord};
use alive_project::Verdict;
use alive_release::LoadedModel;
use alive_studio::{Options, Studio, StudioError};
use anyhow::Result;
use serde_json::json;

use crate::arguments::{self, FaceArguments, usage_error};
use crate::context::{Context, login_name};
use crate::output::{note, say};
use crate::status_json;

const DEFAULT_PORT: u16 = 7347;

/// Returns the face to show first, and a face to serve beside the root's creators.
fn choose_faces(
    context: &Context,
    face: &FaceArguments,
) -> Result<(Option<Name>, Option<LoadedModel>)> {
    let is_creator = |name: &Name| {
        let creator = context.root.creator(name.clone());
        creator.exists() || creator.checkpoint_folder().exists()
    };
    let Some(who) = &face.who else {
        let (model, is_asked_for) = (
            face.load(context)?.0,
            face.rig.is_some() || face.base.is_some() || face.driver.is_some(),
        );
        let first = is_asked_for.then(|| model.creator.clone());
        return Ok((
            first,
            Some(model).filter(|model| is_asked_for || !is_creator(&model.creator)),
        ));
    };
    if face.rig.is_some() {
        usage_error(
            "the studio shows a creator on their own rig. Give a creator or --rig, not both",
        );
    }
    match who
        .to_str()
        .and_then(|name| name.parse().ok())
        .filter(|name| is_creator(name) || !who.exists())
    {
        Some(name) if face.driver.is_none() && face.onnxruntime.is_none() => {
            if !is_creator(&name) {
                context.root.creator(name.clone()).require_profile()?;
            }
            Ok((Some(name), None))
        }
        _ => face.load(context).map(|(model, _)| (Some(model.creator.clone()), Some(model))),
    }
}

pub fn serve(context: &Context, arguments: arguments::Studio) -> Result<()> {
    let arguments::Studio { face, port, no_open, allow_origin } = arguments;
    let (creator, guest) = choose_faces(context, &face)?;
    let guest = guest.map(Arc::new);
    let bind = |port| {
        let hints = context.hints.clone();
        Studio::bind(Options {
            root: context.root.clone(),
            creator: creator.clone(),
            guest: guest.clone(),
            allowed_origins: allow_origin.clone(),
            port,
            token: std::env::var("ALIVE_STUDIO_TOKEN").ok(),
            reviewer: login_name().unwrap_or_default(),
            status_json: Box::new(move |creator| {
                let status = alive_motion::status(creator);
                let mut object = status_json::to_json(creator, &status, &hints);
                object["next_to_type"] =
                    json!(status.ok().map(|status| hints.next(creator, &status.next)));
                object
            }),
        })
    };
    let studio = match bind(port.unwrap_or(DEFAULT_PORT)) {
        Err(StudioError::Port { .. }) if port.is_none() => bind(0)?,
        result => result?,
    };
    say(studio.page_address());
    note("Anyone on this machine who has that address can use the studio. Ctrl-C stops it.");
    if !no_open {
        let address = studio.one_time_address()?;
        // This needs a thread, because on some systems `open` blocks until the browser closes.
        std::thread::spawn(move || {
            if open::that(address).is_err() {
                note("No browser could be started. Open the address yourself.");
            }
        });
    }
    Ok(studio.serve()?)
}

pub fn write_review(context: &Context, name: Name, out: &Path) -> Result<()> {
    let creator = context.root.creator(name);
    let reviews = alive_motion::write_review_page(&creator, out)?;
    let record = format!("{}.signoff.json", creator.name);
    let command = context.hints.command(&["signoff", creator.name.as_str(), "--from", &record]);
    let text = format!(
        "Wrote {}, with the reviews: {}.\nIt contains the creator's face, and a few seconds of their voice and video. When the reviewer sends back their decisions, run: {command}",
        out.display(),
        reviews.join(", ")
    );
    context.report(text, json!({"out": out.to_string_lossy(), "reviews": reviews}));
    Ok(())
}

pub fn sign_off_from(context: &Context, name: Name, path: &Path) -> Result<()> {
    let (creator, record) = (context.root.creator(name), ReviewRecord::read(path)?);
    let decisions = record.sign(&creator, path)?;
    let verdicts = decisions.iter().map(|Imported { review, verdict, reviewer }| match verdict {
        Verdict::Rejected => format!("{review} rejected by {reviewer:?}"),
        _ => format!("{review} signed off by {reviewer:?}"),
    });
    let text = format!("Recorded: {}.", Vec::from_iter(verdicts).join(", "));
    let reviews = Vec::from_iter(decisions.iter().map(|decision| &decision.review));
    context.report_change(&creator, &text, json!({"decided": reviews}))
}
