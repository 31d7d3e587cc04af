//! Tracked frames beside what was heard while they were filmed.

use alive_speech::{SegmentedFeatures, SpeechFeatures};

use crate::Targets;

/// The frames of one clip that lie in one passage.
pub struct TrainingExample<'a> {
    pub(crate) heard: &'a SpeechFeatures,
    /// Each frame's time in the passage. There is at least one.
    pub(crate) times: Vec<f64>,
    /// Of the whole clip.
    pub(crate) targets: &'a Targets,
    pub(crate) first_frame: usize,
}

impl<'a> TrainingExample<'a> {
    /// For a clip's frames from `first_frame` on, which lie at `times` in the sound.
    pub fn each_in(
        hearing: &'a SegmentedFeatures,
        times: &[f64],
        targets: &'a Targets,
        first_frame: usize,
    ) -> Vec<Self> {
        let lessons = hearing.utterances.iter().filter_map(|passage| {
            let frames = passage.fade.active_range(times);
            (!frames.is_empty()).then(|| Self {
                heard: &passage.features,
                first_frame: first_frame + frames.start,
                times: times[frames].iter().map(|time| time - passage.start_seconds).collect(),
                targets,
            })
        });
        lessons.collect()
    }
}
