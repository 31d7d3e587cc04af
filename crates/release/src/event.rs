//! Progress reports from inference and export.

use alive_speech::drivers::Progress;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started { job: &'a str },
    Progress { done: usize, total: usize },
    Downloading { file: &'a str, done_bytes: u64, bytes: u64 },
}

pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);

impl<'a> From<Progress<'a>> for Event<'a> {
    fn from(progress: Progress<'a>) -> Self {
        match progress {
            Progress::Downloading { file, done_bytes, bytes } => {
                Self::Downloading { file, done_bytes, bytes }
            }
            Progress::Encoding { done, total } => Self::Progress { done, total },
        }
    }
}
