//! The progress of a build.

use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started {
        job: &'a str,
    },
    Progress {
        done: usize,
        total: usize,
    },
    Downloading {
        file: &'a str,
        done_bytes: u64,
        bytes: u64,
    },
    InstallingTracker {
        folder: &'a Path,
    },
    TrackingResumed {
        seconds: f64,
    },
    TrainingOn {
        device: &'a str,
    },
    /// A training run resumes from where an earlier build stopped.
    Resumed {
        seed: u32,
        step: usize,
    },
    Finished {
        job: &'a str,
        elapsed: Duration,
    },
    /// A video is left out of a base model's training. The reason starts with its path.
    Skipped {
        reason: &'a str,
    },
    /// A sweep starts its next trial. `trial` counts from 1.
    Trying {
        settings: &'a str,
        trial: usize,
        count: usize,
    },
}

pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);

impl<'a> From<alive_release::Event<'a>> for Event<'a> {
    fn from(event: alive_release::Event<'a>) -> Self {
        use alive_release::Event::*;
        match event {
            Started { job } => Self::Started { job },
            Progress { done, total } => Self::Progress { done, total },
            Downloading { file, done_bytes, bytes } => {
                Self::Downloading { file, done_bytes, bytes }
            }
        }
    }
}

pub fn driver_observer(observer: Observer) -> impl Fn(alive_speech::drivers::Progress) + Sync {
    move |progress| observer(alive_release::Event::from(progress).into())
}
