//! The `alive` command: arguments, progress and messages.

mod arguments;
mod base;
mod bench;
mod commands;
mod compare;
mod context;
mod demo;
mod doctor;
mod face;
mod inspect;
mod models;
mod next;
mod output;
mod perform;
mod progress;
mod releases;
mod status_json;
mod status_text;
mod stream;
mod studio;
mod sweep;
mod table;

use std::process::ExitCode;

use alive_motion::Outcome;
use clap::Parser;

/// The exit code when a review is waiting. clap uses 2 for wrong usage.
const WAITING_FOR_A_PERSON: u8 = 3;

fn main() -> ExitCode {
    // Without a desktop, Mesa's GPU selection layer prints errors, so it is turned off.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        #[expect(unsafe_code, reason = "safe, since no other thread has started yet")]
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1");
        }
    }
    match commands::run(arguments::Arguments::parse()) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::WaitingForAPerson) => ExitCode::from(WAITING_FOR_A_PERSON),
        Err(error) => {
            output::note(format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
