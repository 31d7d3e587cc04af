//! `alive studio` and `alive review`: the web pages for reviews and sign-offs.

use std::path::Path;

use alive_files::Name;
use alive_motion::{Imported, ReviewRecord};
use alive_project::Verdict;
use alive_studio::{Options, Studio, StudioError};
use anyhow::Result;
use serde_json::json;

use crate::context::{Context, login_name};
use crate::output::{note, say};
use crate::status_json;

const DEFAULT_PORT: u16 = 7347;

pub fn serve(
    context: &Context,
    creator: Option<Name>,
    port: Option<u16>,
    open_browser: bool,
) -> Result<()> {
    if let Some(creator) = creator.clone().map(|name| context.root.creator(name))
        && !creator.checkpoint_folder().exists()
    {
        creator.require_profile()?;
    }
    let bind = |port| {
        let hints = context.hints.clone();
        Studio::bind(Options {
            root: context.root.clone(),
            creator: creator.clone(),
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
    if open_browser {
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
        "Wrote {}, with the reviews: {}.\nIt contains a few seconds of the creator's voice and video. When the reviewer sends back their decisions, run: {command}",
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
