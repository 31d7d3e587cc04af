//! The running Python script: a picture in, the faces in it out.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use glam::Vec3;
use image::RgbImage;

use crate::tracking::environment::complaint;
use crate::tracking::{Environment, Result, TrackError};

const SCRIPT: &str = include_str!("../../python/track_face.py");
pub(crate) const POINTS: usize = 478;

pub(crate) struct Tracker {
    python: PathBuf,
    child: Child,
    log: Option<JoinHandle<Vec<u8>>>,
}

impl Environment {
    /// Tracks one empty picture.
    pub fn try_out(&self) -> Result<()> {
        Tracker::start(self, (64, 64))?.faces(&RgbImage::new(64, 64), false).map(drop)
    }
}

impl Tracker {
    pub fn start(environment: &Environment, (width, height): (u32, u32)) -> Result<Self> {
        let python = environment.python();
        let mut command = Command::new(&python);
        // Ours is kept from the user's packages, and their own needs them.
        command.args(matches!(environment, Environment::Managed(_)).then_some("-I"));
        command.args(["-c", SCRIPT, &width.to_string(), &height.to_string()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = (command.spawn()).map_err(|error| TrackError::Stopped {
            python: python.clone(),
            cause: error.to_string(),
        })?;
        let mut errors = child.stderr.take().expect("it is piped");
        let log = std::thread::spawn(move || {
            let mut log = Vec::new();
            drop(errors.read_to_end(&mut log));
            log
        });
        Ok(Self { python, child, log: Some(log) })
    }

    /// In picture widths. With `afresh`, the pictures before have no say.
    pub fn faces(&mut self, picture: &RgbImage, afresh: bool) -> Result<Vec<Vec<Vec3>>> {
        self.ask(picture, afresh).ok_or_else(|| {
            self.stop();
            let log = self.log.take().and_then(|log| log.join().ok()).unwrap_or_default();
            TrackError::Stopped { python: self.python.clone(), cause: complaint(&log) }
        })
    }

    fn ask(&mut self, picture: &RgbImage, afresh: bool) -> Option<Vec<Vec<Vec3>>> {
        let (input, output) = self.child.stdin.as_mut().zip(self.child.stdout.as_mut())?;
        input.write_all(&[afresh.into()]).and_then(|()| input.write_all(picture)).ok()?;
        let mut count = [0];
        output.read_exact(&mut count).ok()?;
        let mut bytes = vec![0; usize::from(count[0]) * POINTS * 12];
        output.read_exact(&mut bytes).ok()?;
        let values = Vec::from_iter(bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)));
        Some(
            values
                .chunks(3 * POINTS)
                .map(|f| f.chunks(3).map(Vec3::from_slice).collect())
                .collect(),
        )
    }

    /// The script ends with its input.
    fn stop(&mut self) {
        drop((self.child.stdin.take(), self.child.stdout.take()));
        drop(self.child.wait());
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.stop();
    }
}
