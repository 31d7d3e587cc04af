//! Tracked frames beside what was heard while they were filmed.

use alive_speech::{Heard, Hearing};

use crate::Targets;

/// The frames of one clip that lie in one passage.
pub struct Lesson<'a> {
    pub(crate) heard: &'a Heard,
    /// Each frame's time in the passage. There is at least one.
    pub(crate) times: Vec<f64>,
    /// Of the whole clip.
    pub(crate) targets: &'a Targets,
    pub(crate) first_frame: usize,
}

impl<'a> Lesson<'a> {
    /// For a clip's frames from `first_frame` on, which lie at `times` in the sound.
    pub fn each_in(
        hearing: &'a Hearing,
        times: &[f64],
        targets: &'a Targets,
        first_frame: usize,
    ) -> Vec<Self> {
        let lessons = hearing.passages.iter().filter_map(|passage| {
            let frames = passage.presence.among(times);
            (!frames.is_empty()).then(|| Self {
                heard: &passage.heard,
                first_frame: first_frame + frames.start,
                times: times[frames].iter().map(|time| time - passage.start_seconds).collect(),
                targets,
            })
        });
        lessons.collect()
    }
}
