//! Suggests the command to run next, quoted so that it can be pasted into a shell.

use std::path::PathBuf;

use alive_motion::{Next, Review, Status};
use alive_project::Creator;

/// Formats suggested commands with the program name and `--root` that the user gave.
#[derive(Clone)]
pub struct Hints {
    program: String,
    root: Option<PathBuf>,
}

impl Hints {
    pub fn new(root: Option<PathBuf>) -> Self {
        // The launcher script sets this variable, as `alive` itself may not be on PATH.
        Self { program: std::env::var("ALIVE_COMMAND").unwrap_or_else(|_| "alive".into()), root }
    }

    pub fn command(&self, args: &[&str]) -> String {
        self.shell_line(&self.program, args)
    }

    pub fn next(&self, creator: &Creator, next: &Next) -> String {
        self.command(&next_args(creator, next))
    }

    /// Like `next`, but the program is always named `alive`, so that JSON output is stable.
    pub fn next_for_scripts(&self, creator: &Creator, next: &Next) -> String {
        self.shell_line("alive", &next_args(creator, next))
    }

    pub fn next_text(&self, creator: &Creator, status: &Status) -> String {
        let mut text = String::new();
        if matches!(status.next, Next::SignOff(Review::Identity | Review::Timing)) {
            let studio = self.command(&["studio", creator.name.as_str()]);
            text += &format!("To review in a browser, with audio: {studio}\n");
        }
        text.extend(manual_step(creator, status).map(|step| format!("First: {step}\n")));
        text + "Next: " + &self.next(creator, &status.next)
    }

    fn shell_line(&self, program: &str, args: &[&str]) -> String {
        let root = self.root.as_ref().map(|root| root.to_string_lossy());
        let root = root.iter().flat_map(|root| ["--root", root]);
        let parts = [program].into_iter().chain(args.iter().copied()).chain(root);
        shlex::try_join(parts).expect("arguments hold no zero byte")
    }
}

fn next_args<'a>(creator: &'a Creator, next: &Next) -> Vec<&'a str> {
    let name = creator.name.as_str();
    match next {
        Next::EditProfile(_) | Next::Build => vec!["build", name],
        Next::SignOff(Review::Exclusion) => vec!["signoff", name, "exclusion", "--note", "why"],
        Next::SignOff(review) => vec!["signoff", name, review.name(), "--note", "what you saw"],
        Next::Promote => vec!["promote", name, "--wrong", "what is still wrong"],
        Next::Perform => vec!["perform", name, "speech.wav", "-o", "speech.npz"],
    }
}

/// Describes what a person has to do before the next command.
pub fn manual_step(creator: &Creator, status: &Status) -> Option<String> {
    let look_at = |files: Vec<&PathBuf>| {
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        format!("look at {}", files.join(" and "))
    };
    match &status.next {
        Next::EditProfile(reason) => {
            Some(format!("edit {}: {reason}", creator.profile().display()))
        }
        Next::SignOff(review) => {
            let open = status.reviews.iter().filter(|r| r.review == *review && !r.state.passes());
            if *review == Review::Exclusion {
                let labels = Vec::from_iter(open.map(|review| review.label.as_str())).join(", ");
                return Some(format!("decide whether held-out footage may be left out: {labels}"));
            }
            Some(look_at(open.filter_map(|review| review.picture.as_ref()).collect()))
        }
        Next::Promote => Some(look_at(status.report.iter().collect())),
        Next::Build | Next::Perform => None,
    }
}
