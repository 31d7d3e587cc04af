//! Plays a stream against a clock. Sound may come in bursts, in real time, or with gaps.
//!
//! `now` is in seconds, on any steady clock of the caller's. Nothing here blocks.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use crate::lips::move_towards;
use crate::look_ahead::Steps;
use crate::worker::Update;
use crate::{LipFrame, LipStream, LiveError, Result, StreamSettings, Worker};

/// Playback starts this long after its look-ahead has arrived, to absorb jitter and the model's time.
const MARGIN_SECONDS: f64 = 0.06;
const FADE_OUT_SECONDS: f64 = 0.12;
/// The worker gets sound up to this far ahead, which is more than any step hears.
const HANDED_SECONDS: f64 = 3.5;

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    /// All the sound so far has been played.
    Dry,
    /// Sound has come, and waits for its look-ahead.
    Filling {
        since: f64,
    },
    Ready {
        since: f64,
    },
    /// The position is `now - origin`, but never goes back.
    Running {
        origin: f64,
    },
}

pub struct Playback {
    settings: StreamSettings,
    steps: Steps,
    updates: Sender<Update>,
    results: Receiver<Result<Vec<LipFrame>>>,
    /// The samples that the worker has yet to get.
    waiting: VecDeque<f32>,
    received: u64,
    has_ended: bool,
    has_told_end: bool,
    clock: Clock,
    position: f64,
    /// The frame that is shown, and then those that follow.
    frames: VecDeque<LipFrame>,
    weight: f64,
    last_tick: f64,
}

impl Playback {
    /// The caller must run the worker on another thread.
    pub fn new(stream: LipStream) -> (Self, Worker) {
        let ((updates, from_playback), (frames, results)) = (channel(), channel());
        let playback = Self {
            settings: stream.settings,
            steps: stream.steps,
            updates,
            results,
            waiting: VecDeque::new(),
            received: 0,
            has_ended: false,
            has_told_end: false,
            clock: Clock::Dry,
            position: 0.0,
            frames: VecDeque::new(),
            weight: 0.0,
            last_tick: 0.0,
        };
        (playback, Worker { stream, updates: from_playback, frames, position_seconds: 0.0 })
    }

    /// Sound that comes after the end is ignored.
    pub fn push(&mut self, samples: &[f32], now: f64) {
        if self.has_ended || samples.is_empty() {
            return;
        }
        self.waiting.extend(samples);
        self.received += samples.len() as u64;
        if self.clock == Clock::Dry {
            self.clock = Clock::Filling { since: now };
        }
        self.check_fill(now);
    }

    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// Drops the sound that has not been played.
    pub fn interrupt(&mut self) {
        (self.has_ended, self.clock, self.waiting) = (true, Clock::Dry, VecDeque::new());
    }

    pub fn played_seconds(&self) -> f64 {
        self.position
    }

    pub fn received_seconds(&self) -> f64 {
        self.received as f64 / self.settings.sample_rate.per_second()
    }

    pub fn unplayed_seconds(&self) -> f64 {
        if self.clock == Clock::Dry { 0.0 } else { self.received_seconds() - self.position }
    }

    /// The time at which the sound's start is played, or would have been without the gaps since.
    pub fn origin(&self) -> Option<f64> {
        if let Clock::Running { origin } = self.clock { Some(origin) } else { None }
    }

    /// When its sound so far will have been played. This is infinite while more may follow on.
    pub fn busy_until(&self) -> Option<f64> {
        let seconds = if self.has_ended { self.received_seconds() } else { f64::INFINITY };
        self.origin().map(|origin| origin + seconds)
    }

    /// Whether it has enough sound to start, and waits only for its turn or its first frames.
    pub fn is_about_to_start(&self) -> bool {
        let is_enough = self.has_ended || self.unplayed_seconds() > self.steps.seconds();
        is_enough && matches!(self.clock, Clock::Filling { .. } | Clock::Ready { .. })
    }

    pub fn is_finished(&self) -> bool {
        self.has_ended && self.clock == Clock::Dry
    }

    pub fn is_at_rest(&self) -> bool {
        self.weight == 0.0
    }

    pub fn is_speaking(&self) -> bool {
        self.weight > 0.0
            && self.origin().is_some()
            && self.frames.front().is_some_and(|f| f.is_speaking)
    }

    fn check_fill(&mut self, now: f64) {
        let look_ahead = self.steps.look_ahead_seconds();
        if let Clock::Filling { since } = self.clock
            && (self.has_ended || self.unplayed_seconds().max(now - since) >= look_ahead)
        {
            self.clock = Clock::Ready { since: now };
        }
    }

    /// Moves on to a later time. Playback does not start or resume before `not_before`.
    pub fn tick(&mut self, now: f64, not_before: f64) -> Result<()> {
        loop {
            match self.results.try_recv() {
                Ok(frames) => self.frames.extend(frames?),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return Err(LiveError::WorkerStopped),
            }
        }
        self.check_fill(now);
        match self.clock {
            Clock::Ready { since } if !self.frames.is_empty() && not_before.is_finite() => {
                let start = (since + MARGIN_SECONDS).max(not_before).max(now);
                self.clock = Clock::Running { origin: start - self.position };
            }
            Clock::Running { origin } => {
                self.position = (now - origin).clamp(self.position, self.received_seconds());
                if self.position == self.received_seconds() {
                    self.clock = Clock::Dry;
                }
            }
            _ => {}
        }
        if matches!(self.clock, Clock::Ready { .. } | Clock::Running { .. }) {
            self.update_worker();
        }
        let nearest = self.position + self.settings.frame_rate.seconds(0.5);
        while self.frames.get(1).is_some_and(|next| next.seconds <= nearest) {
            self.frames.pop_front();
        }
        let elapsed = now - std::mem::replace(&mut self.last_tick, now);
        let is_due =
            self.origin().is_some_and(|origin| now - origin > self.position - MARGIN_SECONDS);
        let change = elapsed / if is_due { MARGIN_SECONDS } else { -FADE_OUT_SECONDS };
        self.weight = (self.weight + change).clamp(0.0, 1.0);
        Ok(())
    }

    fn update_worker(&mut self) {
        let handed = self.received - self.waiting.len() as u64;
        let wanted =
            ((self.position + HANDED_SECONDS) * self.settings.sample_rate.per_second()) as u64;
        let count = self.waiting.len().min(wanted.saturating_sub(handed) as usize);
        let samples = self.waiting.drain(..count).collect();
        let is_last = self.has_ended
            && self.waiting.is_empty()
            && !std::mem::replace(&mut self.has_told_end, true);
        // The next tick reports a worker that has stopped.
        drop(self.updates.send(Update { samples, is_last, position_seconds: self.position }));
    }

    /// Moves `controls` to the mouth of the moment, as far as playback has faded in.
    pub fn blend_into(&self, controls: &mut [f32]) {
        if let Some(frame) = self.frames.front() {
            move_towards(controls, &frame.controls, self.weight as f32);
        }
    }
}
