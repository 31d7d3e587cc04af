//! `alive stream`: lip-syncs the samples on stdin as they arrive.

mod command;
mod input;

pub use command::run;
