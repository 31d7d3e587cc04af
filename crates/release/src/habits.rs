//! Stores how often a creator blinks and how far they move their head.

use std::path::Path;

use alive_animation::life::Habits;
use alive_files::{FileError, disk};

const VERSION: u64 = 1;
pub(crate) const HABITS: &str = "life.json";

pub fn write_habits(folder: &Path, habits: &Habits) -> Result<(), FileError> {
    disk::write_versioned(&folder.join(HABITS), VERSION, habits)
}

pub fn read_habits(folder: &Path) -> Result<Habits, FileError> {
    disk::read_versioned(&folder.join(HABITS), VERSION)
}
