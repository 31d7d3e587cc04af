//! What a running build is doing, for another process to show.
//!
//! The build holds a lock on the file, so one that a killed build left behind is not believed.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::workspace::Creator;

const EVERY: Duration = Duration::from_millis(300);
/// Every report is as long as this, so that one write replaces the last whole.
const BYTES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    pub job: String,
    pub done: usize,
    /// 0 until it is known.
    pub total: usize,
}

/// It only informs, so nothing that goes wrong in it stops a build.
pub struct Announcer {
    path: PathBuf,
    open: Mutex<Option<(File, Activity, Instant)>>,
}

impl Creator {
    fn activity_file(&self) -> PathBuf {
        self.cache().join(".activity")
    }

    /// `None` unless a build is running.
    pub fn activity(&self) -> Option<Activity> {
        let file = File::open(self.activity_file()).ok()?;
        file.try_lock_shared().err()?;
        serde_json::from_reader(std::io::BufReader::new(file)).ok()
    }
}

impl Announcer {
    pub fn new(creator: &Creator) -> Self {
        Self { path: creator.activity_file(), open: Mutex::new(None) }
    }

    pub fn announce(&self, event: Event) {
        let Ok(mut open) = self.open.lock() else { return };
        if open.is_none() && matches!(event, Event::Started { .. }) {
            let file = fs::create_dir_all(self.path.with_file_name(""))
                .and_then(|()| File::create(&self.path));
            *open = file
                .ok()
                .filter(|file| file.lock().is_ok())
                .map(|file| (file, Activity::default(), Instant::now()));
        }
        let Some((file, activity, written)) = &mut *open else { return };
        match event {
            Event::Started { job } => {
                *activity = Activity { job: job.into(), ..Default::default() }
            }
            Event::Progress { done, total } if written.elapsed() >= EVERY => {
                (activity.done, activity.total) = (done, total)
            }
            _ => return,
        }
        *written = Instant::now();
        let text = format!("{:BYTES$}", serde_json::json!(activity).to_string());
        drop(file.rewind().and_then(|()| file.write_all(text.as_bytes())));
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}
