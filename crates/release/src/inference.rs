//! Turns audio into the model's controls, and adds idle motion to them.

use std::ops::Range;
use std::path::Path;

use alive_animation::character::{Character, FaceState};
use alive_animation::life::{Frame, Trace};
use alive_lipsync::{baseline_controls, retarget_curves, retarget_features};
use alive_math::smoothstep;
use alive_media::FrameRate;
use alive_rig::BodyPose;
use alive_speech::drivers::{Audio, Driver, SegmentedAudio, encode_speech};
use alive_speech::{SegmentedFeatures, SpeechFeatures, UtteranceFeatures};
use glam::Vec2;

use crate::Result;
use crate::checkpoint::Parts;
use crate::event::Observer;
use crate::model::LoadedModel;
use crate::perform::options::{Format, Panel, PerformOptions};

/// A mouth takes about this long to open for a syllable.
const EASE_SECONDS: f64 = 0.1;

pub struct SpeechAnimation {
    pub controls: Vec<Vec<f32>>,
    /// The time range of each utterance, in seconds.
    pub utterance_times: Vec<Range<f64>>,
    /// The driver's controls before correction. This is empty unless a video panel shows them.
    pub(crate) driver_controls: Vec<Vec<f32>>,
    pub(crate) resting_frames: usize,
}

/// The motion that a character adds in each frame, and the decisions behind it.
#[derive(Default)]
pub(crate) struct IdleAnimation {
    pub body_poses: Vec<BodyPose>,
    pub eyes: Vec<[Vec2; 2]>,
    pub breath: Vec<[f32; 2]>,
    /// `frames` and `trace` are empty unless the character records a trace.
    pub frames: Vec<Frame>,
    pub trace: Trace,
}

/// A model with its driver loaded.
pub struct Inference<'a> {
    pub(crate) model: &'a LoadedModel,
    pub(crate) driver: Box<dyn Driver>,
}

impl LoadedModel {
    /// Loads the driver. `curves` is needed by a model that was trained on precomputed curves.
    pub fn inference(&self, curves: Option<&Path>, observer: Observer) -> Result<Inference<'_>> {
        Ok(Inference { model: self, driver: self.open_driver(curves, observer)? })
    }

    /// Returns the controls for silence, without loading the driver.
    pub fn resting_controls(&self) -> Vec<f32> {
        let Parts { correction, retarget_map, .. } = &self.parts;
        let [features, curves] =
            [0, retarget_map.controls().len()].map(|columns| ndarray::Array2::zeros((1, columns)));
        let silence = SpeechFeatures { features, curves, seconds: 0.0 };
        correction.start_blend(&[0.0]).finish(&silence).remove(0)
    }
}

impl<'a> Inference<'a> {
    pub fn model(&self) -> &'a LoadedModel {
        self.model
    }

    pub fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    pub fn lip_sync(&self, audio: &Path, rate: FrameRate) -> Result<SpeechAnimation> {
        self.infer(audio, &PerformOptions::new(Format::Npz, rate), &|_| ())
    }

    /// Encodes a whole recording and keeps its features, so the correction can be run repeatedly.
    pub fn encode(&self, audio: &Path, observer: Observer) -> Result<SegmentedFeatures> {
        let encoded = encode_speech(&*self.driver, Audio::File(audio), &|p| observer(p.into()))?;
        Ok(retarget_features(encoded, &self.model.parts.retarget_map))
    }

    pub(crate) fn infer(
        &self,
        audio: &Path,
        options: &PerformOptions,
        observer: Observer,
    ) -> Result<SpeechAnimation> {
        let Parts { correction, retarget_map, face, .. } = &self.model.parts;
        let (rate, audio) = (options.rate, Audio::File(audio));
        let segments = match options.all_speech {
            true => SegmentedAudio::unsplit(audio)?,
            false => SegmentedAudio::split_at_pauses(audio)?,
        };
        let times =
            Vec::from_iter((0..rate.frame_at(segments.seconds).max(1)).map(|n| rate.seconds(n)));
        let mut blend = correction.start_blend(&times);
        // An hour of features takes half a gigabyte, so each utterance's are dropped after use.
        let mut consume = |utterance: &mut UtteranceFeatures| {
            let curves_only = utterance.features.curves_only();
            utterance.features.curves = retarget_curves(&curves_only.curves, retarget_map);
            blend.add(utterance);
            utterance.features = curves_only;
        };
        let encoded = segments.encode(&*self.driver, &|p| observer(p.into()), &mut consume)?;
        let encoded = retarget_features(encoded, retarget_map);
        let mut controls = blend.finish(&encoded.full_audio);
        rest_at_both_ends(&mut controls, &self.model.resting_controls(), rate);
        let has_panel = options.side_panels.contains(&Panel::Driver);
        let panel_times = if has_panel { &times[..] } else { &[] };
        let (rig_controls, mapped_controls) = (face.rig().controls(), retarget_map.controls());
        let driver_controls =
            baseline_controls(rig_controls, &mapped_controls, &encoded.full_audio, panel_times);
        let resting_frames = times.iter().filter(|&&time| !encoded.is_spoken(time)).count();
        let utterance_times = segments.spans();
        Ok(SpeechAnimation { controls, utterance_times, driver_controls, resting_frames })
    }
}

/// Eases out of the resting face and back into it, so that a clip can follow any other without a pop.
fn rest_at_both_ends(frames: &mut [Vec<f32>], rest: &[f32], rate: FrameRate) {
    let last = frames.len() - 1;
    // A single word must still reach its full pose.
    let ease_frames = (EASE_SECONDS * rate.per_second()).min(last as f64 / 3.0).max(1.0);
    for (frame, controls) in frames.iter_mut().enumerate() {
        let weight = smoothstep((frame.min(last - frame) as f64 / ease_frames) as f32);
        if weight < 1.0 {
            controls
                .iter_mut()
                .zip(rest)
                .for_each(|(value, rest)| *value = rest + weight * (*value - rest));
        }
    }
}

impl SpeechAnimation {
    /// Steps the character through each frame, and overwrites `self.controls` with its output.
    pub(crate) fn add_idle_motion(
        &mut self,
        character: &mut Character,
        rate: FrameRate,
    ) -> Result<IdleAnimation> {
        self.utterance_times
            .iter()
            .for_each(|span| character.idle.schedule_utterance(span.clone()));
        let (mut idle, is_traced) = (IdleAnimation::default(), character.idle.trace.is_some());
        for (frame, speech) in (0u32..).zip(&mut self.controls) {
            let FaceState { controls, body_pose, eyes, idle: state, .. } =
                character.step(rate.seconds(frame), speech)?;
            speech.clone_from(controls);
            idle.body_poses.push(body_pose.clone());
            idle.eyes.push(*eyes);
            idle.breath.push([state.breath_phase, state.exhale]);
            idle.frames.extend(is_traced.then_some(*state));
        }
        Ok(IdleAnimation { trace: character.idle.trace.take().unwrap_or_default(), ..idle })
    }
}
