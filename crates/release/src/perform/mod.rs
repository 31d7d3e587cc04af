//! Writes a model's performance of some audio, in each output format.

pub(crate) mod exporter;
pub(crate) mod options;
pub(crate) mod output;
mod trace;
mod video;
pub(crate) mod writer;
