//! A creator's profile joined with what its files hold: clips, frame rates and the split.

use std::path::{Path, PathBuf};

use alive_files::{FileError, disk};
use alive_fit::{Footage, Identity, Part, RecordingClips, Split, TrackedFace};
use alive_footage::{Clip, check_point_counts, read_faces};

use crate::hash_cache::HashCache;
use crate::job::Job;
use crate::profile::Profile;
use crate::recording::Recording;
use crate::sources::Sources;
use crate::workspace::Creator;
use crate::{ProjectError, Result};

const SPLIT_VERSION: u64 = 1;

pub struct Project {
    pub creator: Creator,
    pub profile: Profile,
    pub recordings: Vec<Recording>,
    /// Of all recordings, in their order.
    pub clips: Vec<PlacedClip>,
    /// The stored split with any new clips added. It is written by the targets step.
    pub split: Split,
    pub hashes: HashCache,
    /// All are done.
    pub clip_jobs: Vec<Job>,
    /// Whether the clips are the rig's own points, posed by captured weights.
    pub is_posed: bool,
}

pub struct PlacedClip {
    /// Its place in [`Project::clips`].
    pub number: usize,
    pub recording: usize,
    pub section: usize,
    pub clip: Clip,
    pub part: Part,
}

impl Project {
    pub fn of(sources: Sources) -> Result<Self> {
        let profile = &sources.profile;
        let open = |(number, files)| Recording::new(files, sources.clips(number)?, &profile.path);
        let recordings =
            profile.recordings.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
        let mut clips = Vec::new();
        for (recording, own) in recordings.iter().enumerate() {
            for clip in own.clips() {
                let (number, section) = (clips.len(), own.section_of(clip.frames.start));
                clips.push(PlacedClip { number, recording, section, clip, part: Part::Dropped });
            }
        }
        check_point_counts(&Vec::from_iter(clips.iter().map(|placed| &placed.clip)))?;

        let mut project = Self {
            clip_jobs: sources.jobs().cloned().collect(),
            is_posed: sources.are_posed(),
            creator: sources.creator,
            profile: sources.profile,
            recordings,
            clips,
            split: Split::default(),
            hashes: sources.hashes,
        };
        project.split =
            project.stored_split()?.extended(&project.layout(), &project.profile.settings.split);
        for placed in &mut project.clips {
            let recording = project.recordings[placed.recording].files.name.as_str();
            placed.part =
                project.split.part_of(recording, &placed.clip.frames).unwrap_or(Part::Dropped);
        }
        Ok(project)
    }

    pub fn recording_named(&self, name: &str) -> Option<usize> {
        self.recordings.iter().position(|recording| recording.files.name.as_str() == name)
    }

    pub fn split_path(&self) -> PathBuf {
        self.creator.folder().join("split.json")
    }

    fn stored_split(&self) -> Result<Split> {
        Ok(disk::read_or_default(&self.split_path(), SPLIT_VERSION)?)
    }

    /// Stores the split, unless the file already holds it.
    pub fn save_split(&self) -> Result<()> {
        if self.stored_split()? == self.split {
            Ok(())
        } else {
            Ok(self.write_split(&self.split_path())?)
        }
    }

    pub fn write_split(&self, path: &Path) -> std::result::Result<(), FileError> {
        disk::write_versioned(path, SPLIT_VERSION, &self.split)
    }

    /// Refuses footage that leaves a part of the split empty.
    pub fn check_split(&self) -> Result<()> {
        self.split.check(&self.layout()).map_err(ProjectError::fit(&self.profile.path))
    }

    pub fn seconds_in(&self, part: Part) -> f64 {
        self.split.seconds(&self.layout(), part)
    }

    fn layout(&self) -> Vec<RecordingClips<'_>> {
        let layout = |number: usize| RecordingClips {
            name: self.recordings[number].files.name.as_str(),
            rate: self.recordings[number].rate,
            clips: self
                .clips_of(number)
                .iter()
                .map(|c| (c.clip.name(), c.clip.frames.clone()))
                .collect(),
        };
        (0..self.recordings.len()).map(layout).collect()
    }

    pub fn clips_of(&self, recording: usize) -> Vec<&PlacedClip> {
        self.clips.iter().filter(|clip| clip.recording == recording).collect()
    }

    pub fn clips_in(&self, part: Part) -> Vec<&PlacedClip> {
        self.clips.iter().filter(|clip| clip.part == part).collect()
    }

    /// The clips that shape their rig. Held-out ones have no say, even in the resting face.
    pub fn identity_clips(&self) -> Vec<&PlacedClip> {
        Some(self.clips_in(Part::Train))
            .filter(|clips| !clips.is_empty())
            .unwrap_or(self.clips.iter().collect())
    }

    /// The clips that choose a recording's lags: held-out ones only in a section with no others.
    pub fn lag_clips(&self, recording: usize) -> Vec<&PlacedClip> {
        let mut choosing = Vec::new();
        for section in self.clips_of(recording).chunk_by(|a, b| a.section == b.section) {
            let has_no_others = section.iter().all(|clip| clip.part.is_held_out());
            choosing.extend(section.iter().filter(|c| has_no_others || !c.part.is_held_out()));
        }
        choosing
    }

    /// The face in some clips, at least one.
    pub fn study(&self, clips: &[&PlacedClip]) -> Result<TrackedFace> {
        if self.is_posed {
            let rig = self.profile.stock_rig()?.rig;
            let anatomy = self.profile.anatomy(&rig)?;
            return Ok(Identity::from_posed_rig(rig, &anatomy).tracked);
        }
        let faces = read_faces(self.profile.faces.as_deref(), &self.clips[0].clip)?;
        let footage = Footage {
            rates: clips
                .iter()
                .map(|clip| self.recordings[clip.recording].rate.per_second())
                .collect(),
            read: &|index| clips[index].clip.read(),
            faces: faces.as_deref(),
        };
        TrackedFace::from_footage(&footage)
            .map_err(ProjectError::fit(&self.recordings[clips[0].recording].files.tracks))
    }
}
