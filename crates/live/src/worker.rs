//! Runs a stream's model just ahead of its playback, on a thread of its own.

use std::sync::mpsc::{Receiver, Sender};

use crate::{LipFrame, LipStream, Result};

/// A step is computed this many steps before it is due, once it has its look-ahead.
const EARLY_STEPS: f64 = 2.5;
/// This near to being due, it is computed from whatever sound there is.
const URGENT_STEPS: f64 = 1.0;

/// What playback tells the worker at each tick.
pub(crate) struct Update {
    pub samples: Vec<f32>,
    pub is_last: bool,
    pub position_seconds: f64,
}

pub struct Worker<'a> {
    pub(crate) stream: LipStream<'a>,
    pub(crate) updates: Receiver<Update>,
    pub(crate) frames: Sender<Result<Vec<LipFrame>>>,
    pub(crate) position_seconds: f64,
}

/// A step's matrices are so small that other cores would only spin while they wait for work.
pub fn on_one_core<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.expect("a thread can be started").install(work)
}

impl Worker<'_> {
    /// Returns when its playback is dropped.
    pub fn run(mut self) {
        on_one_core(move || {
            while let Ok(update) = self.updates.recv() {
                self.take(update);
                self.catch_up();
            }
        })
    }

    fn take(&mut self, update: Update) {
        self.stream.push(&update.samples);
        if update.is_last {
            self.stream.end();
        }
        self.position_seconds = update.position_seconds;
    }

    /// Computes the frames that playback will soon need, and returns without waiting for more.
    pub fn catch_up(&mut self) {
        while let Ok(update) = self.updates.try_recv() {
            self.take(update);
        }
        let (stream, position) = (&mut self.stream, self.position_seconds);
        stream.skip_to(position);
        loop {
            let lead = if stream.has_look_ahead() { EARLY_STEPS } else { URGENT_STEPS };
            if stream.next_seconds() > position + lead * stream.steps.seconds() {
                return;
            }
            let frames = stream.next_frames_now();
            let is_stuck = !frames.as_ref().is_ok_and(|frames| !frames.is_empty());
            if self.frames.send(frames).is_err() || is_stuck {
                return;
            }
        }
    }
}
