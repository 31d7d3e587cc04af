//! The state that all commands share, and helpers that print their results.

use alive_files::Name;
use alive_project::{Creator, Root};
use anyhow::Result;
use serde_json::Value;

use crate::next::Hints;
use crate::output::say;
use crate::status_json;

pub struct Context {
    pub root: Root,
    pub hints: Hints,
    pub json: bool,
}

impl Context {
    /// Prints a command's result as text, or as JSON with `--json`.
    pub fn report(&self, text: impl AsRef<str>, json: Value) {
        if self.json { say(format!("{json:#}")) } else { say(text.as_ref().trim_end()) }
    }

    /// Prints what a command changed, followed by the command to run next.
    pub fn report_change(&self, creator: &Creator, text: &str, extra: Value) -> Result<()> {
        let status = alive_motion::status(creator)?;
        let text = format!("{text}\n{}", self.hints.next_text(creator, &status));
        self.report(text, status_json::extended(creator, &status, &self.hints, extra));
        Ok(())
    }

    pub fn creators(&self, name: Option<Name>) -> Vec<Creator> {
        name.map_or_else(|| self.root.creators(), |name| vec![self.root.creator(name)])
    }
}

pub fn login_name() -> Option<String> {
    ["USER", "USERNAME", "LOGNAME"].iter().find_map(|variable| std::env::var(variable).ok())
}
