//! What each command does, and what it says.

use std::path::Path;

use alive_recipe::{
    BuildOptions, Creator, JobState, Name, Origin, Outcome, PerformRequest, Performed, Performer,
    Root, SignOffRequest, Step,
};
use anyhow::Result;

use crate::arguments::{Arguments, Build, Command, Perform, Signoff};
use crate::next::Wording;
use crate::progress::Progress;
use crate::{bench, demo, note, say, status_json, status_text, sweep};

const ALL_SPEECH: &str = "If speech was missed, add --all-speech.";

/// What every command works with.
pub struct Context {
    pub root: Root,
    pub wording: Wording,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let context =
        Context { wording: Wording::new(arguments.root.clone()), root: Root::new(arguments.root) };
    match arguments.command {
        Command::Build(arguments) => return context.build(arguments),
        Command::Sweep(arguments) => return sweep::run(&context, arguments),
        Command::Bench(arguments) => bench::run(&context, arguments)?,
        Command::Demo => demo::run(&context)?,
        Command::New { creator } => context.new_profile(creator)?,
        Command::Status { creator: Some(creator), json } => context.status(creator, json)?,
        Command::Status { creator: None, json } => context.status_of_all(json),
        Command::Signoff(arguments) => context.sign_off(arguments)?,
        Command::Promote { creator, wrong, run } => context.promote(creator, &wrong, run)?,
        Command::Perform(arguments) => context.perform(&arguments)?,
        Command::Inspect { file, onnxruntime } => inspect(&file, onnxruntime.as_deref())?,
    }
    Ok(Outcome::Done)
}

impl Context {
    fn new_profile(&self, name: Name) -> Result<()> {
        let creator = self.root.creator(name);
        creator.write_template()?;
        say(format!("Wrote {}.", creator.profile().display()));
        self.say_next(&creator)
    }

    fn build(&self, arguments: Build) -> Result<Outcome> {
        let creator = self.root.creator(arguments.creator);
        if arguments.dry_run {
            return dry_run(&creator, arguments.until, arguments.trust_gates);
        }
        let options = BuildOptions {
            until: arguments.until,
            trust_gates: arguments.trust_gates,
            device: arguments.device.into(),
        };
        let progress = Progress::of_training();
        let outcome = alive_recipe::build(&creator, options, &|event| progress.show(event))?;
        let status = alive_recipe::status(&creator)?;
        say(status_text::findings(&status) + &self.wording.next_in_words(&creator, &status));
        Ok(outcome)
    }

    fn status(&self, name: Name, json: bool) -> Result<()> {
        let creator = self.root.creator(name);
        let status = alive_recipe::status(&creator)?;
        say(if json {
            format!("{:#}", status_json::of_one(&creator, &status, &self.wording))
        } else {
            let next = self.wording.next_in_words(&creator, &status);
            status_text::steps(&status) + &status_text::findings(&status) + &next
        });
        Ok(())
    }

    fn status_of_all(&self, json: bool) {
        let with_status = |creator| {
            let status = alive_recipe::status(&creator);
            (creator, status)
        };
        let all: Vec<_> = self.root.creators().into_iter().map(with_status).collect();
        say(if json {
            format!("{:#}", status_json::of_all(&all, &self.wording))
        } else {
            status_text::of_all(&all, &self.wording)
        });
    }

    fn sign_off(&self, arguments: Signoff) -> Result<()> {
        let creator = self.root.creator(arguments.creator);
        let login = || ["USER", "USERNAME", "LOGNAME"].iter().find_map(|v| std::env::var(v).ok());
        let by = arguments.by.or_else(login).unwrap_or_else(|| "unnamed".into());
        let request = SignOffRequest {
            review: arguments.review,
            recording: arguments.recording.as_deref(),
            reject: arguments.reject,
            by: &by,
            note: &arguments.note,
        };
        let reviews = alive_recipe::sign_off(&creator, &request)?;
        let verb = if arguments.reject { "Rejected" } else { "Signed off" };
        say(format!("{verb} by {by}: {}.", reviews.join(", ")));
        self.say_next(&creator)
    }

    fn promote(&self, name: Name, wrong: &str, run: Option<String>) -> Result<()> {
        let creator = self.root.creator(name);
        let release = alive_recipe::promote(&creator, wrong, run.as_deref())?;
        say(format!("The current release is {}.", release.display()));
        self.say_next(&creator)
    }

    pub fn perform(&self, arguments: &Perform) -> Result<()> {
        let Perform {
            who,
            sound,
            out,
            fps,
            controls_only,
            all_speech,
            curves,
            driver,
            onnxruntime,
        } = arguments;
        let performer = Performer::open(&self.root, who)?;
        if let Origin::Unreleased { run } = &performer.origin {
            note(format!(
                "This model is unreleased: {run} won on validation, and is not promoted."
            ));
        }
        let progress = Progress::default();
        let [curves, driver, onnxruntime] = [curves, driver, onnxruntime].map(Option::as_deref);
        let request = PerformRequest {
            sound,
            curves,
            driver,
            onnxruntime,
            out,
            rate: *fps,
            controls_only: *controls_only,
            all_speech: *all_speech,
        };
        let Performed { frames, resting_frames } =
            performer.perform(&request, &|event| progress.show(event))?;
        drop(progress);
        let resting = fps.seconds(resting_frames as u32);
        if resting_frames == frames {
            note(format!(
                "Warning: no speech was found in {}, so the mouth rests throughout. {ALL_SPEECH}",
                sound.display()
            ));
        } else if resting >= 1.0 {
            note(format!(
                "The mouth rests for {resting:.1} s of {:.1} s, where no speech was found. {ALL_SPEECH}",
                fps.seconds(frames as u32)
            ));
        }
        say(format!("Wrote {}: {frames} frames at {fps} fps.", out.display()));
        Ok(())
    }

    fn say_next(&self, creator: &Creator) -> Result<()> {
        say(self.wording.next_in_words(creator, &alive_recipe::status(creator)?));
        Ok(())
    }
}

fn inspect(file: &Path, onnxruntime: Option<&Path>) -> Result<()> {
    let (findings, outcome) = alive_recipe::inspect(file, onnxruntime);
    if !findings.facts.is_empty() {
        let facts = findings.facts.into_iter().map(|(name, value)| (name.into(), value));
        say(status_text::section(&format!("{} is {}.", file.display(), findings.kind), facts)
            .trim_end());
    }
    Ok(outcome?)
}

fn dry_run(creator: &Creator, until: Option<Step>, trust_gates: bool) -> Result<Outcome> {
    let mut jobs = alive_recipe::planned(creator, until)?;
    jobs.retain(|job| job.state != JobState::Done);
    if jobs.is_empty() {
        say("Nothing would run: every step is done.");
    }
    for job in jobs {
        let review = job.waits_for.filter(|_| !trust_gates);
        let after = review.map(|review| format!(", after the {} review", review.name()));
        say(format!("would run {}: {}{}", job.label, job.state, after.unwrap_or_default()));
    }
    Ok(Outcome::Done)
}
