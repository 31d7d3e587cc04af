//! `alive studio` and `alive review`: the pages on which a person looks, listens and decides.

use std::path::Path;
use std::process::{Command, Stdio};

use alive_recipe::{Name, ReviewRecord, Verdict};
use alive_studio::{Options, Studio, StudioError};
use anyhow::Result;
use serde_json::json;

use crate::commands::{Context, login};
use crate::{note, say, status_json};

const USUAL_PORT: u16 = 7347;

pub fn serve(
    context: &Context,
    creator: Option<Name>,
    port: Option<u16>,
    opens: bool,
) -> Result<()> {
    if let Some(creator) = creator
        .clone()
        .map(|name| context.root.creator(name))
        .filter(|own| !own.checkpoint().exists())
    {
        creator.require_profile()?;
    }
    let bind = |port| {
        let wording = context.wording.clone();
        Studio::bind(Options {
            root: context.root.clone(),
            creator: creator.clone(),
            port,
            token: std::env::var("ALIVE_STUDIO_TOKEN").ok(),
            by: login().unwrap_or_default(),
            describe: Box::new(move |creator| {
                let status = alive_recipe::status(creator);
                let mut all = status_json::or_error(creator, &status, &wording);
                all["next_to_type"] =
                    json!(status.ok().map(|status| wording.next(creator, &status.next)));
                all
            }),
        })
    };
    let studio = match bind(port.unwrap_or(USUAL_PORT)) {
        Err(StudioError::Port { .. }) if port.is_none() => bind(0)?,
        bound => bound?,
    };
    let address = studio.page_address();
    say(&address);
    note(
        "The studio is open to this machine alone, and to whoever has that address. Ctrl-C ends it.",
    );
    if opens {
        std::thread::spawn(move || open_in_a_browser(&address));
    }
    Ok(studio.serve()?)
}

fn open_in_a_browser(address: &str) {
    let program = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    if Command::new(program)
        .arg(address)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_err()
    {
        note("No browser could be started. Open the address yourself.");
    }
}

pub fn write_review(context: &Context, name: Name, out: &Path) -> Result<()> {
    let creator = context.root.creator(name);
    let reviews = alive_recipe::write_review_page(&creator, out)?;
    let command = context.wording.command(&[
        "signoff",
        creator.name.as_str(),
        "--from",
        &format!("{}.signoff.json", creator.name),
    ]);
    let text = format!(
        "Wrote {}, with the reviews: {}.\nIt holds a few seconds of their voice and video. When its record comes back: {command}",
        out.display(),
        reviews.join(", ")
    );
    context.report(text, json!({"out": out.to_string_lossy(), "reviews": reviews}));
    Ok(())
}

pub fn sign_off_from(context: &Context, name: Name, path: &Path) -> Result<()> {
    let (creator, record) = (context.root.creator(name), ReviewRecord::read(path)?);
    let decided = record.sign(&creator, path)?;
    let said = decided.iter().map(|(review, verdict)| {
        format!(
            "{review} {}",
            if *verdict == Verdict::Rejected { "rejected" } else { "signed off" }
        )
    });
    let text = format!("Decided by {:?}: {}.", record.by, Vec::from_iter(said).join(", "));
    context.report_change(
        &creator,
        &text,
        json!({"decided": Vec::from_iter(decided.iter().map(|own| &own.0))}),
    )
}
