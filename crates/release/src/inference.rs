//! From a sound to the model's controls, and from those to a living face's.

use std::ops::Range;
use std::path::Path;

use alive_animation::character::{Character, Moment};
use alive_animation::life::{Frame, Trace};
use alive_lipsync::{driver_alone, wire, wired};
use alive_media::FrameRate;
use alive_rig::BodyPose;
use alive_speech::drivers::{Audio, Driver, SegmentedAudio, encode_speech};
use alive_speech::{SegmentedFeatures, UtteranceFeatures};
use glam::Vec2;

use crate::Result;
use crate::checkpoint::Parts;
use crate::event::Observer;
use crate::model::LoadedModel;
use crate::perform::options::{Format, Panel, PerformOptions};

/// One value a control in each frame.
pub struct SpeechAnimation {
    pub controls: Vec<Vec<f32>>,
    /// When somebody speaks, in seconds.
    pub phrases: Vec<Range<f64>>,
    /// Empty unless a film is to show it.
    pub(crate) driver_alone: Vec<Vec<f32>>,
    pub(crate) resting_frames: usize,
}

/// What a character adds in each frame, and what it decided.
#[derive(Default)]
pub(crate) struct IdleAnimation {
    pub bearings: Vec<BodyPose>,
    pub eyes: Vec<[Vec2; 2]>,
    pub breath: Vec<[f32; 2]>,
    /// These two are empty unless the character keeps a trace.
    pub frames: Vec<Frame>,
    pub trace: Trace,
}

/// A performer with their driver loaded, for a host that steps the character itself.
pub struct Inference<'a> {
    pub(crate) performer: &'a LoadedModel,
    pub(crate) driver: Box<dyn Driver>,
}

impl LoadedModel {
    /// `curves` are for a driver of curves that were computed elsewhere.
    pub fn voice(&self, curves: Option<&Path>, observer: Observer) -> Result<Inference<'_>> {
        Ok(Inference { performer: self, driver: self.driver(curves, observer)? })
    }

    /// The controls while nobody speaks. It needs no driver.
    pub fn resting_controls(&self) -> Vec<f32> {
        let Parts { correction, wiring, .. } = &self.parts;
        let [features, curves] =
            [0, wiring.controls().len()].map(|columns| ndarray::Array2::zeros((1, columns)));
        correction
            .blend(&[0.0])
            .controls(&alive_speech::SpeechFeatures { features, curves, seconds: 0.0 })
            .remove(0)
    }
}

impl Inference<'_> {
    pub fn say(&self, sound: &Path, rate: FrameRate) -> Result<SpeechAnimation> {
        self.act(sound, &PerformOptions::new(Format::Npz, rate), &|_| ())
    }

    /// Encodes a whole recording, and keeps its features for several passes of the correction.
    pub fn encode(&self, audio: &Path, observer: Observer) -> Result<SegmentedFeatures> {
        let hearing = encode_speech(&*self.driver, Audio::File(audio), &|progress| {
            observer(progress.into())
        })?;
        Ok(wired(hearing, &self.performer.parts.wiring))
    }

    pub(crate) fn act(
        &self,
        audio: &Path,
        options: &PerformOptions,
        observer: Observer,
    ) -> Result<SpeechAnimation> {
        let (Parts { correction, wiring, face, .. }, rate) = (&self.performer.parts, options.rate);
        let find = if options.all_speech {
            SegmentedAudio::unsplit
        } else {
            SegmentedAudio::split_at_pauses
        };
        let speech = find(Audio::File(audio))?;
        let times =
            Vec::from_iter((0..rate.frame_at(speech.seconds).max(1)).map(|n| rate.seconds(n)));
        let mut blend = correction.blend(&times);
        // An hour's features would take half a gigabyte, so each utterance's go once they are used.
        let mut digest = |passage: &mut UtteranceFeatures| {
            let kept = passage.features.without_features();
            passage.features.curves = wire(&kept.curves, wiring);
            blend.add(passage);
            passage.features = kept;
        };
        let hearing = wired(
            speech.encode(&*self.driver, &|progress| observer(progress.into()), &mut digest)?,
            wiring,
        );
        let controls = blend.controls(&hearing.whole);
        let shown = if options.beside.contains(&Panel::Driver) { &times[..] } else { &[] };
        Ok(SpeechAnimation {
            controls,
            phrases: speech.spans(),
            driver_alone: driver_alone(
                face.rig().controls(),
                &wiring.controls(),
                &hearing.whole,
                shown,
            ),
            resting_frames: times.iter().filter(|&&time| !hearing.is_spoken(time)).count(),
        })
    }
}

impl SpeechAnimation {
    /// Puts the character's controls in place of the model's.
    pub(crate) fn live(
        &mut self,
        character: &mut Character,
        rate: FrameRate,
    ) -> Result<IdleAnimation> {
        self.phrases.iter().for_each(|phrase| character.life.schedule_phrase(phrase.clone()));
        let (mut lived, is_traced) = (IdleAnimation::default(), character.life.trace.is_some());
        for (frame, speech) in (0u32..).zip(&mut self.controls) {
            let Moment { controls, body_pose: bearing, eyes, life, .. } =
                character.step(rate.seconds(frame), speech)?;
            speech.clone_from(controls);
            lived.bearings.push(bearing.clone());
            lived.eyes.push(*eyes);
            lived.breath.push([life.breath_phase, life.exhale]);
            lived.frames.extend(is_traced.then_some(*life));
        }
        Ok(IdleAnimation { trace: character.life.trace.take().unwrap_or_default(), ..lived })
    }
}
