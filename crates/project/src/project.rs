//! A creator's profile, with the clips, frame rates and split that are read from its files.

use std::path::{Path, PathBuf};

use alive_files::{FileError, disk};
use alive_fit::{Footage, Identity, RecordingClips, Split, Subset, TrackedFace};
use alive_footage::{Clip, check_point_counts, read_faces};

use crate::found_sections::FoundSections;
use crate::hash_cache::HashCache;
use crate::{Creator, Job, Profile, ProjectError, Recording, Result, Sources};

const SPLIT_VERSION: u64 = 1;

pub struct Project {
    pub creator: Creator,
    pub profile: Profile,
    pub recordings: Vec<Recording>,
    /// The clips of all recordings, in recording order.
    pub clips: Vec<ClipEntry>,
    /// The stored train/val/test split, with any new clips added. The targets step saves it.
    pub split: Split,
    pub hashes: HashCache,
    /// The jobs that made the clips. All of them are done.
    pub clip_jobs: Vec<Job>,
    /// True if the clips were made by posing the rig with captured weights, not tracked from video.
    pub has_posed_clips: bool,
}

/// A clip and its place in the project. `recording` and `section` are indices.
pub struct ClipEntry {
    /// The index in [`Project::clips`].
    pub index: usize,
    pub recording: usize,
    pub section: usize,
    pub clip: Clip,
    pub subset: Subset,
}

impl Project {
    pub fn new(sources: Sources) -> Result<Self> {
        let profile = &sources.profile;
        let found_sections = FoundSections::read(&sources.creator)?;
        let open = |(index, files)| {
            let (clips, rate) = sources.clips(index)?;
            let mut recording = Recording::new(files, clips, rate, &profile.path)?;
            found_sections.apply(&mut recording, profile, &sources.hashes)?;
            Ok(recording)
        };
        let recordings =
            profile.recordings.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
        let mut clips = Vec::new();
        for (recording, rec) in recordings.iter().enumerate() {
            for clip in rec.clips() {
                let (section, subset) = (rec.section_of(clip.frames.start), Subset::Dropped);
                clips.push(ClipEntry { index: clips.len(), recording, section, clip, subset });
            }
        }
        check_point_counts(&Vec::from_iter(clips.iter().map(|entry| &entry.clip)))?;

        let mut project = Self {
            clip_jobs: sources.jobs().cloned().collect(),
            has_posed_clips: sources.has_posed_clips(),
            creator: sources.creator,
            profile: sources.profile,
            recordings,
            clips,
            split: Split::default(),
            hashes: sources.hashes,
        };
        let settings = &project.profile.settings.split;
        project.split = project.stored_split()?.extended(&project.clip_spans(), settings);
        for entry in &mut project.clips {
            let name = project.recordings[entry.recording].files.name.as_str();
            entry.subset =
                project.split.subset_of(name, &entry.clip.frames).unwrap_or(Subset::Dropped);
        }
        let seconds = project.seconds_in(Subset::Train);
        project.profile.settings.suit_footage(seconds);
        Ok(project)
    }

    pub fn recording_named(&self, name: &str) -> Option<usize> {
        self.recordings.iter().position(|recording| recording.files.name.as_str() == name)
    }

    /// Stores where a recording's lag changes. It takes effect when the project is next opened.
    pub fn save_found_sections(&self, recording: usize, first_frames: Vec<u32>) -> Result<()> {
        let recording = &self.recordings[recording];
        FoundSections::save(&self.creator, recording, first_frames, &self.profile, &self.hashes)
    }

    pub fn split_path(&self) -> PathBuf {
        self.creator.folder().join("split.json")
    }

    fn stored_split(&self) -> Result<Split> {
        Ok(disk::read_or_default(&self.split_path(), SPLIT_VERSION)?)
    }

    pub fn save_split(&self) -> Result<()> {
        if self.stored_split()? != self.split {
            self.write_split(&self.split_path())?;
        }
        Ok(())
    }

    pub fn write_split(&self, path: &Path) -> Result<(), FileError> {
        disk::write_versioned(path, SPLIT_VERSION, &self.split)
    }

    /// Fails if there is too little to train on.
    pub fn check_split(&self) -> Result<()> {
        self.split.check(&self.clip_spans()).map_err(ProjectError::from_fit(&self.profile.path))
    }

    pub fn seconds_in(&self, subset: Subset) -> f64 {
        self.split.seconds(&self.clip_spans(), subset)
    }

    fn clip_spans(&self) -> Vec<RecordingClips<'_>> {
        let span = |entry: &ClipEntry| (entry.clip.name(), entry.clip.frames.clone());
        let spans_of = |index: usize| RecordingClips {
            name: self.recordings[index].files.name.as_str(),
            rate: self.recordings[index].rate,
            clips: self.clips_of(index).into_iter().map(span).collect(),
        };
        (0..self.recordings.len()).map(spans_of).collect()
    }

    pub fn clips_of(&self, recording: usize) -> Vec<&ClipEntry> {
        self.clips.iter().filter(|clip| clip.recording == recording).collect()
    }

    pub fn clips_in(&self, subset: Subset) -> Vec<&ClipEntry> {
        self.clips.iter().filter(|clip| clip.subset == subset).collect()
    }

    pub fn has_clips_in(&self, subset: Subset) -> bool {
        self.clips.iter().any(|clip| clip.subset == subset)
    }

    /// The clips of a held-out subset. If it is empty, the training clips stand in for it: they can
    /// show that a model is broken, but not how good it is.
    pub fn clips_to_check(&self, subset: Subset) -> Vec<&ClipEntry> {
        self.clips_in(if self.has_clips_in(subset) { subset } else { Subset::Train })
    }

    /// The clips that the rig is fitted to. Held-out clips must not affect even the rest pose.
    pub fn identity_clips(&self) -> Vec<&ClipEntry> {
        let training = self.clips_in(Subset::Train);
        if training.is_empty() { self.clips.iter().collect() } else { training }
    }

    /// The clips for estimating lags. Held-out clips are used only if a section has no others.
    pub fn lag_clips(&self, recording: usize) -> Vec<&ClipEntry> {
        let mut clips = Vec::new();
        for section in self.clips_of(recording).chunk_by(|a, b| a.section == b.section) {
            let all_held_out = section.iter().all(|clip| clip.subset.is_held_out());
            clips.extend(section.iter().filter(|c| all_held_out || !c.subset.is_held_out()));
        }
        clips
    }

    /// Estimates the tracked mesh's rest pose and mouth from `clips`, which must not be empty.
    pub fn tracked_face(&self, clips: &[&ClipEntry]) -> Result<TrackedFace> {
        if self.has_posed_clips {
            let rig = self.profile.stock_rig()?.rig;
            let anatomy = self.profile.anatomy(&rig)?;
            return Ok(Identity::from_posed_rig(rig, &anatomy).tracked);
        }
        let faces = read_faces(self.profile.faces.as_deref(), &self.clips[0].clip)?;
        let fps = |clip: &&ClipEntry| self.recordings[clip.recording].rate.per_second();
        let footage = Footage {
            rates: clips.iter().map(fps).collect(),
            read: &|index| clips[index].clip.read(),
            faces: faces.as_deref(),
        };
        TrackedFace::from_footage(&footage)
            .map_err(ProjectError::from_fit(&self.recordings[clips[0].recording].files.tracks))
    }
}
