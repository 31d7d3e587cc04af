//! Dispatches each command. The short ones are implemented here.

use std::path::{Path, PathBuf};

use alive_files::Name;
use alive_motion::{BuildOptions, Outcome, Promotion, SignOffRequest};
use alive_project::{Creator, JobState, ProjectError, Root, Step};
use anyhow::Result;
use clap::CommandFactory;
use indicatif::HumanBytes;
use serde_json::{Map, json};

use crate::arguments::{Arguments, BaseCommand, Build, Command, Signoff, usage_error};
use crate::context::{Context, login_name};
use crate::next::Hints;
use crate::output::say;
use crate::progress::Progress;
use crate::table::section;
use crate::{
    base, bench, compare, demo, doctor, face, perform, releases, status_json, status_text, stream,
    studio, sweep,
};

pub fn run(Arguments { root, json, command }: Arguments) -> Result<Outcome> {
    let context = Context { hints: Hints::new(root.clone()), root: Root::new(root), json };
    match command {
        Command::Build(arguments) => return context.build(arguments),
        Command::Sweep(arguments) => return sweep::run(&context, arguments),
        Command::Bench(arguments) => bench::run(&context, arguments)?,
        Command::Base(BaseCommand::Train(arguments)) => base::train(&context, arguments)?,
        Command::Lipsync(arguments) => perform::run_base(&context, arguments)?,
        Command::Demo => demo::run(&context)?,
        Command::New { creator, video, rig } => {
            context.new_profile(creator, &video, rig.as_deref())?
        }
        Command::Doctor => doctor::run(&context),
        Command::Status { creator: Some(creator) } => context.show_status(creator)?,
        Command::Status { creator: None } => context.show_overview(),
        Command::Signoff(Signoff { creator, from: Some(path), .. }) => {
            studio::sign_off_from(&context, creator, &path)?
        }
        Command::Studio(arguments) => studio::serve(&context, arguments)?,
        Command::Stream(arguments) => stream::run(&context, arguments)?,
        Command::Review { creator, out } => studio::write_review(&context, creator, &out)?,
        Command::Signoff(arguments) => context.sign_off(arguments)?,
        Command::Promote { creator, wrong, run, anyway } => {
            let promotion = Promotion { issues: &wrong, run: run.as_deref(), anyway };
            releases::promote(&context, creator, promotion)?
        }
        Command::Releases { creator } => releases::list(&context, creator)?,
        Command::Rollback { creator, release, by } => {
            releases::roll_back(&context, creator, &release, &reviewer_name(by))?
        }
        Command::Compare(arguments) => compare::run(&context, arguments)?,
        Command::Perform(arguments) => perform::run(&context, arguments)?,
        Command::Face { who } => face::check_or_create_stack(&context, &who)?,
        Command::Explain(arguments) => face::explain(&context, arguments)?,
        Command::Inspect { file, onnxruntime, out } => {
            context.inspect(&file, onnxruntime.as_deref(), out.as_deref())?
        }
        Command::Clean { creator, dry_run } => context.clean(creator, dry_run)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "alive", &mut script);
            say(String::from_utf8(script)?);
        }
    }
    Ok(Outcome::Done)
}

impl Context {
    fn new_profile(&self, name: Name, videos: &[PathBuf], rig: Option<&Path>) -> Result<()> {
        let creator = self.root.creator(name);
        creator.write_template(videos, rig)?;
        let path = creator.profile().display().to_string();
        self.report_change(&creator, &format!("Wrote {path}."), json!({"profile": path}))
    }

    fn build(&self, arguments: Build) -> Result<Outcome> {
        if arguments.stage == "clips" && arguments.until.is_some_and(|step| step != Step::Clips) {
            usage_error("--stage clips stops before that --until step. Give only one of them");
        }
        let creator = self.root.creator(arguments.creator);
        let options = BuildOptions {
            until: if arguments.stage == "clips" { Some(Step::Clips) } else { arguments.until },
            trust_gates: arguments.trust_gates,
            refit_identity: arguments.refit_identity,
            device: arguments.device.into(),
        };
        if arguments.dry_run {
            return self.dry_run(&creator, options);
        }
        let progress = Progress::for_training();
        let outcome = alive_motion::build(&creator, options, &|event| progress.show(event))?;
        drop(progress);
        let status = alive_motion::status(&creator)?;
        let extra = json!({"outcome": if outcome == Outcome::Done { "done" } else { "waiting" }});
        self.report(
            status_text::findings(&status) + &self.hints.next_text(&creator, &status),
            status_json::extended(&creator, &status, &self.hints, extra),
        );
        Ok(outcome)
    }

    fn dry_run(&self, creator: &Creator, options: BuildOptions) -> Result<Outcome> {
        let mut jobs = alive_motion::planned_jobs(creator, options)?;
        jobs.retain(|job| job.state != JobState::Done);
        let text = String::from_iter(jobs.iter().map(|job| {
            let wait = job.waits_for.map(|review| format!(", after the {} review", review.name()));
            format!("would run {}: {}{}\n", job.label, job.state, wait.unwrap_or_default())
        }));
        self.report(
            if jobs.is_empty() { "Nothing would run: every step is done." } else { &text },
            json!({"creator": creator.name, "would_run": Vec::from_iter(jobs.iter().map(status_json::job_json))}),
        );
        Ok(Outcome::Done)
    }

    fn show_status(&self, name: Name) -> Result<()> {
        let creator = self.root.creator(name);
        let status = alive_motion::status(&creator)?;
        let next = self.hints.next_text(&creator, &status);
        self.report(
            status_text::steps(&status) + &status_text::findings(&status) + &next,
            status_json::creator_status(&creator, &status, &self.hints),
        );
        Ok(())
    }

    fn show_overview(&self) {
        let with_status = |creator| {
            let status = alive_motion::status(&creator);
            (creator, status)
        };
        let statuses: Vec<_> = self.root.creators().into_iter().map(with_status).collect();
        self.report(
            status_text::overview(&statuses, &self.hints),
            status_json::overview(&statuses, &self.hints),
        );
    }

    fn sign_off(&self, arguments: Signoff) -> Result<()> {
        let (creator, by) = (self.root.creator(arguments.creator), reviewer_name(arguments.by));
        let request = SignOffRequest {
            review: arguments.review.expect("clap asks for a review or --from"),
            recording: arguments.recording.as_deref(),
            reject: arguments.reject,
            reviewer: &by,
            note: &arguments.note.unwrap_or_default(),
        };
        let reviews = alive_motion::sign_off(&creator, &request)?;
        let verb = if arguments.reject { "Rejected" } else { "Signed off" };
        let text = format!("{verb} by {by}: {}.", reviews.join(", "));
        self.report_change(&creator, &text, json!({"decided": reviews}))
    }

    fn inspect(&self, file: &Path, onnxruntime: Option<&Path>, sheet: Option<&Path>) -> Result<()> {
        let (findings, outcome) = crate::inspect::inspect(&self.root, file, onnxruntime, sheet);
        if !findings.facts.is_empty() {
            let facts =
                || findings.facts.iter().map(|(name, value)| (name.to_string(), value.clone()));
            let title = format!("{} is {}.", file.display(), findings.kind);
            let json = json!({
                "file": file.to_string_lossy(),
                "kind": findings.kind,
                "usable": outcome.is_ok(),
                "facts": Map::from_iter(facts().map(|(name, value)| (name, value.into()))),
            });
            self.report(section(&title, facts()), json);
        }
        outcome
    }

    fn clean(&self, name: Option<Name>, dry_run: bool) -> Result<()> {
        let (all_creators, verb) = (name.is_none(), if dry_run { "would free" } else { "freed" });
        let (mut text, mut rows) = (String::new(), Vec::new());
        for creator in self.creators(name) {
            let name = &creator.name;
            let (summary, json) = match alive_project::clean(&creator, dry_run) {
                Ok(bytes) => (
                    format!("{verb} {}", HumanBytes(bytes)),
                    json!({"creator": name, "bytes": bytes}),
                ),
                Err(ProjectError::Locked { .. }) if all_creators => (
                    "skipped, as another alive command is working on it".into(),
                    json!({"creator": name, "bytes": 0, "skipped": true}),
                ),
                Err(error) => return Err(error.into()),
            };
            text += &format!("{name}: {summary}\n");
            rows.push(json);
        }
        self.report(if rows.is_empty() { "There is no creator here." } else { &text }, rows.into());
        Ok(())
    }
}

fn reviewer_name(name: Option<String>) -> String {
    name.or_else(login_name).unwrap_or_else(|| "unnamed".into())
}
