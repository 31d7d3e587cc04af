//! The limits that every decoder applies.

/// The maximum duration of an audio or video file.
pub const MAX_HOURS: u32 = 6;
pub(super) const MAX_SECONDS: f64 = MAX_HOURS as f64 * 3600.0;
/// Samples are moved to their timestamps once they are this far off, which is about one frame.
pub(super) const MAX_TIMING_ERROR_SECONDS: f64 = 0.04;
/// Some writers count a header or an encoder's padding into the stated length.
pub(super) const MAX_MISSING_SECONDS: f64 = 0.15;
