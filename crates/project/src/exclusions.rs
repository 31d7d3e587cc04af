//! Held-out footage that is no longer scored. Leaving out bad test clips would flatter a model.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use alive_fit::{Part, SplitClip};
use alive_footage::overlap;
use serde::Serialize;

use crate::profile::times::clock_range;
use crate::project::Project;
use crate::recording::Recording;

/// A run of validation or test clips that the profile excludes, or that has left the footage.
#[derive(Clone, Debug, Serialize)]
pub struct Exclusion {
    pub recording: String,
    pub part: Part,
    /// The first frame, and the one after the last.
    pub frames: [u32; 2],
    /// `None` where the whole recording has left the profile, and its frame rate with it.
    pub times: Option<String>,
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let times = self.times.as_deref().unwrap_or("all");
        write!(f, "{} {times} ({})", self.recording, self.part.name())
    }
}

impl Project {
    pub fn losses(&self) -> Vec<Exclusion> {
        let names = BTreeSet::from_iter(self.split.clips.iter().map(|clip| &clip.recording));
        let each = names.into_iter().flat_map(|name| [(name, Part::Val), (name, Part::Test)]);
        each.flat_map(|(name, part)| self.losses_of(name, part)).collect()
    }

    fn losses_of(&self, name: &str, part: Part) -> Vec<Exclusion> {
        let number = self.recording_named(name);
        let recording = number.map(|number| &self.recordings[number]);
        let placed = self.split.clips.iter().filter(|c| c.recording == name && c.part == part);
        let mut lost = Vec::from_iter(placed.flat_map(|clip| lost_frames(clip, recording)));
        lost.sort_by_key(|frames| frames.start);

        let used = number.map_or(Vec::new(), |number| self.clips_of(number));
        lost.dedup_by(|later, earlier| {
            let between = earlier.end..later.start;
            let joins = used.iter().all(|placed| overlap(&placed.clip.frames, &between).is_none());
            if joins {
                earlier.end = earlier.end.max(later.end);
            }
            joins
        });
        let loss = |frames: Range<u32>| Exclusion {
            recording: name.into(),
            part,
            frames: [frames.start, frames.end],
            times: recording.map(|recording| clock_range(&recording.seconds(&frames))),
        };
        lost.into_iter().map(loss).collect()
    }
}

/// A clip that a tracker only cut a little differently is not lost.
fn lost_frames(clip: &SplitClip, recording: Option<&Recording>) -> Vec<Range<u32>> {
    let span = clip.span();
    let is_tracked = |recording: &&Recording| {
        let kept = recording.whole_clips.iter().filter_map(|own| overlap(&own.frames, &span));
        2 * kept.map(|frames| frames.len()).sum::<usize>() > span.len()
    };
    match recording.filter(is_tracked) {
        Some(recording) => {
            recording.excluded.iter().filter_map(|out| overlap(out, &span)).collect()
        }
        None => vec![span],
    }
}
