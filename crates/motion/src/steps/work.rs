//! What every job is given besides its inputs.

use std::path::Path;

use alive_files::disk;
use alive_project::{Event, Observer};
use alive_train::DeviceChoice;

use crate::Result;

pub(crate) struct Work<'a> {
    /// Where its results go.
    pub out: &'a Path,
    /// Where it may keep what it needs to resume. The folder need not exist yet.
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
