//! Turns samples into a rig's controls as they arrive.
//!
//! Each step hears a window of the last few seconds, and runs the networks that a file would get.
//! The steps lie on a fixed grid, so the frames do not depend on how the samples were chunked.

use std::collections::VecDeque;
use std::ops::Range;

use alive_lipsync::retarget_curves;
use alive_math::smoothstep;
use alive_media::{FrameRate, PcmRate, Resampler, SAMPLE_RATE};
use alive_release::Inference;
use alive_speech::drivers::{Listener, Window};
use alive_speech::{LiveVoice, ROWS_PER_SECOND, SAMPLES_PER_ROW};

use crate::look_ahead::{ROW_MS, Steps};
use crate::{LookAhead, Result};

/// The mouth moves from this many rows before a voice, if it is heard in time, to this many after.
const MOVING_ROWS: [usize; 2] = [25, 20];
/// People breathe in with an open mouth, so it also moves until a pause is known to last this long,
/// unless the pause is silent.
const PAUSE_ROWS: usize = 64;
/// Like `MOVING_ROWS`, for idle motion, which breathes in first.
const SPEAKING_ROWS: [usize; 2] = [12, 12];
/// A new utterance is heard from this many rows before its first frame, as in a file.
const LEAD_IN_ROWS: usize = 35;
const RISE_SECONDS: f64 = 0.06;
const FALL_SECONDS: f64 = 0.3;
/// After the last sample, the mouth takes this long to come to rest.
const TAIL_SECONDS: f64 = 0.1;
/// A slow driver's steps disagree where they meet, so each fades in over this share of its length.
const CROSSFADE_SHARE: f64 = 0.3;
/// Frame times are rounded, and must not fall into the step before their own.
const ROUNDING_SECONDS: f64 = 1e-7;

#[derive(Clone, Copy, Debug)]
pub struct StreamSettings {
    pub sample_rate: PcmRate,
    pub frame_rate: FrameRate,
    /// The default is what the model needs.
    pub look_ahead: Option<LookAhead>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LipFrame {
    /// The time in the sound.
    pub seconds: f64,
    pub controls: Vec<f32>,
    pub is_speaking: bool,
}

/// The driver's state for one utterance.
struct Utterance<'a> {
    listener: Listener<'a>,
    first_row: usize,
    /// What the last step gave for the frames that follow it, by their numbers.
    overhang: Vec<(u32, Vec<f32>)>,
}

pub struct LipStream<'a> {
    inference: &'a Inference<'a>,
    pub(crate) settings: StreamSettings,
    pub(crate) steps: Steps,
    resampler: Resampler,
    /// Silence that goes before the sound, so that the look-ahead ends where a row does.
    padding_ms: usize,
    look_ahead_rows: usize,
    /// The samples from `first_row` on. The rows before `heard_rows` have been heard.
    samples: Vec<f32>,
    first_row: usize,
    heard_rows: usize,
    has_ended: bool,
    voice: LiveVoice,
    utterance: Option<Utterance<'a>>,
    /// How far the mouth follows the model, from 0 at rest to 1.
    presence: f64,
    resting: Vec<f32>,
    next_frame: u32,
    /// The frames of the last step that [`Self::next_frame`] has yet to return.
    computed: VecDeque<LipFrame>,
}

impl<'a> LipStream<'a> {
    pub fn new(inference: &'a Inference<'a>, settings: StreamSettings) -> Result<Self> {
        let steps = Steps::new(inference, settings.look_ahead)?;
        let resampler = Resampler::live(settings.sample_rate, SAMPLE_RATE);
        let heard_ms = steps.look_ahead_ms - resampler.live_lag_ms();
        let padding_ms = heard_ms.next_multiple_of(ROW_MS) - heard_ms;
        Ok(Self {
            inference,
            settings,
            steps,
            resampler,
            padding_ms,
            look_ahead_rows: heard_ms.div_ceil(ROW_MS),
            samples: vec![0.0; padding_ms * SAMPLE_RATE as usize / 1000],
            first_row: 0,
            heard_rows: 0,
            has_ended: false,
            voice: LiveVoice::default(),
            utterance: None,
            presence: 0.0,
            resting: inference.model().resting_controls(),
            next_frame: 0,
            computed: VecDeque::new(),
        })
    }

    /// The samples are kept until their frames are taken.
    pub fn push(&mut self, samples: &[f32]) {
        self.resampler.push(samples, &mut |resampled| self.samples.extend(resampled));
    }

    /// Says that no more sound will come, so the last frames need not wait for it.
    pub fn end(&mut self) {
        self.resampler.finish(&mut |resampled| self.samples.extend(resampled));
        self.has_ended = true;
    }

    /// Returns the next frame, unless its look-ahead has yet to arrive. It hears no further than that.
    pub fn next_frame(&mut self) -> Result<Option<LipFrame>> {
        if self.computed.is_empty() && self.has_look_ahead() {
            self.computed = self.step(self.step_row() + self.look_ahead_rows)?.into();
        }
        Ok(self.computed.pop_front())
    }

    /// Returns the next frames from the sound that is there, be that more or less than the look-ahead.
    pub(crate) fn next_frames_now(&mut self) -> Result<Vec<LipFrame>> {
        let spare = self.steps.spare_rows.max(self.look_ahead_rows);
        self.step(self.available_rows().min(self.step_row() + spare))
    }

    pub(crate) fn has_look_ahead(&self) -> bool {
        self.available_rows() >= self.step_row() + self.look_ahead_rows
    }

    pub(crate) fn next_seconds(&self) -> f64 {
        self.settings.frame_rate.seconds(self.next_frame)
    }

    /// Leaves out the frames whose time has passed.
    pub(crate) fn skip_to(&mut self, seconds: f64) {
        self.next_frame = self.next_frame.max(self.settings.frame_rate.frame_at(seconds));
    }

    fn available_rows(&self) -> usize {
        if self.has_ended {
            usize::MAX
        } else {
            self.first_row + self.samples.len() / SAMPLES_PER_ROW
        }
    }

    fn row_of(&self, frame: u32) -> usize {
        ((self.settings.frame_rate.seconds(frame) + ROUNDING_SECONDS) * ROWS_PER_SECOND) as usize
    }

    /// The first row of the step that holds the next frame.
    fn step_row(&self) -> usize {
        self.row_of(self.next_frame) / self.steps.rows * self.steps.rows
    }

    /// Hears up to `end_row`, and returns the frames of the next step that lie before it.
    fn step(&mut self, end_row: usize) -> Result<Vec<LipFrame>> {
        let (rate, step_row) = (self.settings.frame_rate, self.step_row());
        // The last frame is the first in which the mouth has come to rest.
        let rest_seconds =
            if self.has_ended { self.resampler.seconds_in() + TAIL_SECONDS } else { f64::MAX };
        let is_due = |&frame: &u32| {
            self.row_of(frame) < end_row.min(step_row + self.steps.rows)
                && rate.seconds(f64::from(frame) - 1.0) < rest_seconds
                && self.resampler.seconds_in() > 0.0
        };
        let frames = self.next_frame
            ..self.next_frame + (self.next_frame..).take_while(is_due).count() as u32;
        if frames.is_empty() {
            return Ok(Vec::new());
        }
        self.hear(end_row, step_row);
        let voiced = Vec::from_iter(frames.clone().map(|frame| self.voice_at(self.row_of(frame))));
        let spoken = if self.presence > 0.0 || voiced.iter().any(|&[is_moving, _]| is_moving) {
            self.infer(frames.clone(), step_row)?
        } else {
            self.utterance = None;
            vec![self.resting.clone(); frames.len()]
        };
        self.next_frame = frames.end;
        let frame =
            |((frame, mut controls), [is_moving, is_speaking]): ((u32, Vec<f32>), [bool; 2])| {
                let change = rate.seconds(1) / if is_moving { RISE_SECONDS } else { -FALL_SECONDS };
                self.presence = (self.presence + change).clamp(0.0, 1.0);
                let seconds = rate.seconds(frame);
                let weight =
                    smoothstep(self.presence.min((rest_seconds - seconds) / TAIL_SECONDS) as f32);
                move_towards(&mut controls, &self.resting, 1.0 - weight);
                LipFrame { seconds, controls, is_speaking }
            };
        Ok(frames.zip(spoken).zip(voiced).map(frame).collect())
    }

    /// Returns whether the mouth moves at this row, and whether the face counts as speaking.
    fn voice_at(&self, row: usize) -> [bool; 2] {
        let [lead, hold] = MOVING_ROWS;
        let is_silent = self.voice.is_silent_since(row.saturating_sub(hold / 2));
        let pause = if is_silent { 0 } else { PAUSE_ROWS.saturating_sub(self.heard_rows - row) };
        [[lead, hold.max(pause)], SPEAKING_ROWS]
            .map(|[lead, hold]| self.voice.is_near(row, hold, lead))
    }

    /// Passes the new rows to the voice detector, and forgets those that no window will hold.
    fn hear(&mut self, end_row: usize, step_row: usize) {
        let [from, to] =
            [self.heard_rows, end_row].map(|row| (row - self.first_row) * SAMPLES_PER_ROW);
        self.samples.resize(self.samples.len().max(to), 0.0);
        self.voice.push(&self.samples[from..to]);
        let first_row = step_row.saturating_sub(self.steps.past_rows);
        self.samples.drain(..(first_row - self.first_row) * SAMPLES_PER_ROW);
        (self.first_row, self.heard_rows) = (first_row, end_row);
    }

    fn infer(&mut self, frames: Range<u32>, step_row: usize) -> Result<Vec<Vec<f32>>> {
        let (parts, driver) = (&self.inference.model().parts, self.inference.driver());
        let utterance = self.utterance.get_or_insert_with(|| Utterance {
            listener: driver.listener(),
            first_row: step_row.saturating_sub(LEAD_IN_ROWS),
            overhang: Vec::new(),
        });
        let first_row = utterance.first_row.max(self.first_row);
        let [from, to] =
            [first_row, self.heard_rows].map(|row| (row - self.first_row) * SAMPLES_PER_ROW);
        let gain = if driver.encodes_per_utterance() { self.voice.gain() } else { 1.0 };
        let samples = &Vec::from_iter(self.samples[from..to].iter().map(|sample| gain * sample));
        let first_wanted = step_row.saturating_sub(parts.correction.layout.network.context_rows());
        let window = Window { samples, first_row, first_wanted };
        let mut heard = (utterance.listener)(window)?;
        heard.curves = retarget_curves(&heard.curves, &parts.retarget_map);

        let (rate, rows) = (self.settings.frame_rate, window.wanted());
        let [start, last] = [rows.start, rows.end - 1].map(|row| row as f64 / ROWS_PER_SECOND);
        let time =
            |frame: u32| (rate.seconds(frame) + self.padding_ms as f64 / 1000.0).min(last) - start;
        let extra = if driver.is_quick() {
            0
        } else {
            rate.frame_at(CROSSFADE_SHARE * self.steps.seconds())
        };
        let times = Vec::from_iter((frames.start..frames.end + extra).map(time));
        let mut controls = parts.correction.live_controls_at(&heard, &times, &self.resting);
        for (left, (frame, earlier)) in (1..=extra).rev().zip(&utterance.overhang) {
            if let Some(values) =
                frame.checked_sub(frames.start).and_then(|n| controls.get_mut(n as usize))
            {
                move_towards(values, earlier, left as f32 / (extra + 1) as f32);
            }
        }
        utterance.overhang = (frames.end..).zip(controls.split_off(frames.len())).collect();
        Ok(controls)
    }
}

pub(crate) fn move_towards(values: &mut [f32], goals: &[f32], share: f32) {
    values
        .iter_mut()
        .zip(goals)
        .for_each(|(value, goal)| *value = *value * (1.0 - share) + goal * share);
}
