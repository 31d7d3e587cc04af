//! Printing to the terminal: results go to stdout, and everything else to stderr.

use std::io::Write;

/// Prints a result. Errors are ignored, so a closed pipe (as with `| head`) cannot stop a build.
pub fn say(text: impl AsRef<str>) {
    drop(writeln!(std::io::stdout(), "{}", text.as_ref()));
}

/// Prints progress or a warning.
pub fn note(text: impl AsRef<str>) {
    drop(writeln!(std::io::stderr(), "{}", text.as_ref()));
}
