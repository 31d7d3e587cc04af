//! Finds frames of the creator, and draws their rig in the same poses.

pub(crate) mod portrait;
pub(crate) mod shots;
