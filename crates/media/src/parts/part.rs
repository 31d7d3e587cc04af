//! One part of a file, and what is wrong with it.

use std::ops::Range;

/// A stretch of a file that a decoder can read as a file by itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub bytes: Range<u64>,
    /// These replace the part's first bytes.
    pub mended_header: Vec<u8>,
    /// Whether it is MP3, MP2 or AAC frames with no container, and if so, whether it states a length.
    pub bare_frames_state_length: Option<bool>,
    /// The reason why nothing after this part can be read.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Cut,
    Damaged,
    /// More follows than the header states, in a form that cannot be read.
    Joined,
}

impl Part {
    pub(super) fn new(bytes: Range<u64>, fault: Option<Fault>) -> Self {
        Self { bytes, fault, ..Default::default() }
    }
}
