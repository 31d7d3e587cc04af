//! Exports lip-synced animation in each output format.

mod existing;
pub(crate) mod exporter;
pub(crate) mod line;
pub(crate) mod options;
pub(crate) mod output;
mod sidecars;
mod trace;
mod video;
pub(crate) mod writer;
