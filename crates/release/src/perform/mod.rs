//! Exports lip-synced animation in each output format.

pub(crate) mod exporter;
pub(crate) mod options;
pub(crate) mod output;
mod trace;
mod video;
pub(crate) mod writer;
