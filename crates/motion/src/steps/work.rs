//! The folders, device and progress observer that every job gets.

use std::path::Path;

use alive_files::disk;
use alive_project::{Event, Observer};
use alive_train::DeviceChoice;

use crate::Result;

pub(crate) struct Work<'a> {
    /// The folder for the job's results.
    pub out: &'a Path,
    /// The folder for state that lets the job resume. It may not exist yet.
    pub scratch: &'a Path,
    pub device: DeviceChoice,
    pub observer: Observer<'a>,
}

impl Work<'_> {
    pub fn progress(&self, done: usize, total: usize) {
        (self.observer)(Event::Progress { done, total });
    }

    pub fn save_picture(&self, name: &str, picture: &alive_render::RgbImage) -> Result<()> {
        Ok(disk::write(&self.out.join(name), &alive_render::png(picture)?)?)
    }
}
