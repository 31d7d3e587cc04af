//! Publishes the progress of a running build, so that another process can show it.
//!
//! A running build holds a lock, so that what a killed build left is ignored. The lock is on a
//! second file, because Windows lets nobody else read a locked one.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::{Creator, Event};

const WRITE_INTERVAL: Duration = Duration::from_millis(300);
/// Reports are padded to this length, so that each write fully replaces the previous one.
const REPORT_BYTES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    pub job: String,
    pub done: usize,
    /// The total is 0 until the job reports its progress.
    pub total: usize,
}

/// Writes the activity file. Its errors are ignored, because they must not stop a build.
pub struct ActivityWriter {
    path: PathBuf,
    state: Mutex<Option<Running>>,
}

struct Running {
    _lock: File,
    file: File,
    activity: Activity,
    last_write: Instant,
}

fn lock_path(activity_file: &Path) -> PathBuf {
    activity_file.with_extension("lock")
}

impl Creator {
    fn activity_file(&self) -> PathBuf {
        self.cache().join(".activity")
    }

    /// Returns `None` unless a build is running.
    pub fn activity(&self) -> Option<Activity> {
        File::open(lock_path(&self.activity_file())).ok()?.try_lock_shared().err()?;
        serde_json::from_slice(&fs::read(self.activity_file()).ok()?).ok()
    }
}

impl ActivityWriter {
    pub fn new(creator: &Creator) -> Self {
        Self { path: creator.activity_file(), state: Mutex::new(None) }
    }

    fn start(&self) -> std::io::Result<Running> {
        fs::create_dir_all(self.path.with_file_name(""))?;
        let (file, lock) = (File::create(&self.path)?, File::create(lock_path(&self.path))?);
        lock.lock()?;
        Ok(Running { _lock: lock, file, activity: Activity::default(), last_write: Instant::now() })
    }

    pub fn record(&self, event: Event) {
        let Ok(mut state) = self.state.lock() else { return };
        if state.is_none() && matches!(event, Event::Started { .. }) {
            *state = self.start().ok();
        }
        let Some(Running { file, activity, last_write, .. }) = &mut *state else { return };
        match event {
            Event::Started { job } => {
                *activity = Activity { job: job.into(), ..Default::default() }
            }
            Event::Progress { done, total } if last_write.elapsed() >= WRITE_INTERVAL => {
                (activity.done, activity.total) = (done, total)
            }
            _ => return,
        }
        *last_write = Instant::now();
        let text = format!("{:REPORT_BYTES$}", serde_json::json!(activity).to_string());
        drop(file.rewind().and_then(|()| file.write_all(text.as_bytes())));
    }
}

impl Drop for ActivityWriter {
    fn drop(&mut self) {
        drop((fs::remove_file(&self.path), fs::remove_file(lock_path(&self.path))));
    }
}
