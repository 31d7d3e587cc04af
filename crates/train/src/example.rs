//! Pairs tracked frames with the speech features of their audio.

use alive_speech::{SegmentedFeatures, SpeechFeatures};

use crate::Targets;

/// The frames of one clip that lie in one utterance.
pub struct TrainingExample<'a> {
    pub(crate) features: &'a SpeechFeatures,
    /// Each frame's time in the utterance, in seconds. There is at least one frame.
    pub(crate) times: Vec<f64>,
    /// The targets of the whole clip, into which `first_frame` is an index.
    pub(crate) targets: &'a Targets,
    pub(crate) first_frame: usize,
}

impl<'a> TrainingExample<'a> {
    /// Makes one example per utterance. `times[i]` is the audio time of frame `first_frame + i`.
    pub fn per_utterance(
        speech: &'a SegmentedFeatures,
        times: &[f64],
        targets: &'a Targets,
        first_frame: usize,
    ) -> Vec<Self> {
        let examples = speech.utterances.iter().filter_map(|utterance| {
            let frames = utterance.fade.active_range(times);
            (!frames.is_empty()).then(|| Self {
                features: &utterance.features,
                first_frame: first_frame + frames.start,
                times: times[frames].iter().map(|time| time - utterance.start_seconds).collect(),
                targets,
            })
        });
        examples.collect()
    }

    /// Pairs the example with the index of each of its frames.
    pub(crate) fn frames(&self) -> impl Iterator<Item = (&Self, usize)> {
        (0..self.times.len()).map(move |frame| (self, frame))
    }

    pub fn seconds(&self) -> f64 {
        self.times[self.times.len() - 1] - self.times[0]
    }
}
