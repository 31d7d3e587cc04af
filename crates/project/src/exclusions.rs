//! Lists held-out footage that is no longer scored, since dropping bad clips inflates the scores.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use alive_fit::{SplitClip, Subset};
use alive_footage::overlap;
use serde::Serialize;

use crate::{Project, Recording, format_time_range};

/// Consecutive validation or test clips that the profile excludes or that are no longer tracked.
#[derive(Clone, Debug, Serialize)]
pub struct Exclusion {
    pub recording: String,
    #[serde(rename = "part")]
    pub subset: Subset,
    /// The first frame, and the one after the last.
    pub frames: [u32; 2],
    /// The time range, or `None` if the recording is no longer in the profile.
    pub times: Option<String>,
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let times = self.times.as_deref().unwrap_or("all");
        write!(f, "{} {times} ({})", self.recording, self.subset.name())
    }
}

impl Project {
    pub fn exclusions(&self) -> Vec<Exclusion> {
        let names = BTreeSet::from_iter(self.split.clips.iter().map(|clip| &clip.recording));
        let pairs = names.into_iter().flat_map(|name| [(name, Subset::Val), (name, Subset::Test)]);
        pairs.flat_map(|(name, subset)| self.exclusions_in(name, subset)).collect()
    }

    fn exclusions_in(&self, name: &str, subset: Subset) -> Vec<Exclusion> {
        let index = self.recording_named(name);
        let recording = index.map(|index| &self.recordings[index]);
        let clips = self.split.clips.iter().filter(|c| c.recording == name && c.subset == subset);
        let mut ranges = Vec::from_iter(clips.flat_map(|clip| excluded_frames(clip, recording)));
        ranges.sort_by_key(|frames| frames.start);

        let used_clips = index.map_or(Vec::new(), |index| self.clips_of(index));
        // Merge neighbouring ranges, unless a clip that is still in use lies between them.
        ranges.dedup_by(|later, earlier| {
            let gap = earlier.end..later.start;
            let can_merge =
                used_clips.iter().all(|entry| overlap(&entry.clip.frames, &gap).is_none());
            if can_merge {
                earlier.end = earlier.end.max(later.end);
            }
            can_merge
        });
        let exclusion = |frames: Range<u32>| Exclusion {
            recording: name.into(),
            subset,
            frames: [frames.start, frames.end],
            times: recording.map(|recording| format_time_range(&recording.seconds(&frames))),
        };
        ranges.into_iter().map(exclusion).collect()
    }
}

/// Returns the frames of `clip` that are no longer scored. Clip boundaries can shift between
/// trackings, so the whole clip counts as lost only if at most half of it is still tracked.
fn excluded_frames(clip: &SplitClip, recording: Option<&Recording>) -> Vec<Range<u32>> {
    let span = clip.span();
    let is_tracked = |recording: &&Recording| {
        let spans = recording.whole_clips.iter().filter_map(|clip| overlap(&clip.frames, &span));
        2 * spans.map(|frames| frames.len()).sum::<usize>() > span.len()
    };
    match recording.filter(is_tracked) {
        Some(recording) => {
            recording.excluded.iter().filter_map(|range| overlap(range, &span)).collect()
        }
        None => vec![span],
    }
}
