//! Runs the Python script that finds the faces in an image.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;

use glam::Vec3;
use image::RgbImage;

use super::environment::{Environment, last_error};
use super::error::{Result, TrackError};

const SCRIPT: &str = include_str!("../../python/track_face.py");
const POINTS: usize = 478;

pub(crate) struct Tracker {
    python: PathBuf,
    child: Child,
    log: Option<JoinHandle<Vec<u8>>>,
}

impl Environment {
    /// Tracks one blank image, to check that the environment works.
    pub fn self_test(&self) -> Result<()> {
        Tracker::start(self, (64, 64))?.detect_faces(&RgbImage::new(64, 64), false).map(drop)
    }
}

impl Tracker {
    pub fn start(environment: &Environment, (width, height): (u32, u32)) -> Result<Self> {
        let python = environment.python();
        let mut command = Command::new(&python);
        // Isolate the managed Python from the user's packages. A custom Python needs them.
        command.args(matches!(environment, Environment::Managed(_)).then_some("-I"));
        command.args(["-c", SCRIPT, &width.to_string(), &height.to_string()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let stopped = |cause| TrackError::Stopped { python: python.clone(), cause };
        let mut child = command.spawn().map_err(|error| stopped(error.to_string()))?;
        let mut stderr = child.stderr.take().expect("stderr is piped");
        let log = std::thread::spawn(move || {
            let mut log = Vec::new();
            drop(stderr.read_to_end(&mut log));
            log
        });
        Ok(Self { python, child, log: Some(log) })
    }

    /// Returns each face's points, in image widths. With `reset`, earlier images are forgotten.
    pub fn detect_faces(&mut self, image: &RgbImage, reset: bool) -> Result<Vec<Vec<Vec3>>> {
        self.exchange(image, reset).ok_or_else(|| {
            self.stop();
            let log = self.log.take().and_then(|log| log.join().ok()).unwrap_or_default();
            TrackError::Stopped { python: self.python.clone(), cause: last_error(&log) }
        })
    }

    fn exchange(&mut self, image: &RgbImage, reset: bool) -> Option<Vec<Vec<Vec3>>> {
        let (input, output) = self.child.stdin.as_mut().zip(self.child.stdout.as_mut())?;
        input.write_all(&[reset.into()]).and_then(|()| input.write_all(image)).ok()?;
        let mut count = [0];
        output.read_exact(&mut count).ok()?;
        let mut bytes = vec![0; usize::from(count[0]) * POINTS * 12];
        output.read_exact(&mut bytes).ok()?;
        let values = Vec::from_iter(bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)));
        let face = |values: &[f32]| Vec::from_iter(values.chunks(3).map(Vec3::from_slice));
        Some(values.chunks(3 * POINTS).map(face).collect())
    }

    /// The script exits when its input is closed.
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
