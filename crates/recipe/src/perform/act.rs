//! From a sound to the model's controls, and from those to a living face's.

use std::ops::Range;
use std::path::Path;

use alive_animation::character::{Character, Moment};
use alive_animation::life::{Frame, Trace};
use alive_media::FrameRate;
use alive_rig::{BodyPose, Control};
use alive_speech::drivers::{Driver, DriverError, Sound, Speech};
use alive_speech::{SegmentedFeatures, UtteranceFeatures};
use alive_lipsync::driver_alone;
use glam::Vec2;

use super::{Format, LoadedModel, Panel, PerformOptions};
use crate::checkpoint::Parts;
use crate::steps::{driver_error, relay, wire, wired};
use crate::{Observer, Result};

/// One value a control in each frame.
pub struct SpeechAnimation {
    pub controls: Vec<Vec<f32>>,
    /// When somebody speaks, in seconds.
    pub phrases: Vec<Range<f64>>,
    /// Empty unless a film is to show it.
    pub(super) driver_alone: Vec<Vec<f32>>,
    pub(super) resting_frames: usize,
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
    pub(super) performer: &'a LoadedModel,
    pub(super) driver: Box<dyn Driver>,
}

impl LoadedModel {
    /// `curves` are for a driver of curves that were computed elsewhere.
    pub fn voice(&self, curves: Option<&Path>, observer: Observer) -> Result<Inference<'_>> {
        Ok(Inference { performer: self, driver: self.driver(curves, observer)? })
    }

    /// The controls while nobody speaks. It needs no driver.
    pub fn resting_controls(&self) -> Vec<f32> {
        let Parts { correction, wiring, face, .. } = &self.parts;
        if !correction.rests_between_utterances() {
            return face.rig().controls().iter().map(Control::resting_value).collect();
        }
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

    pub(super) fn act(
        &self,
        sound: &Path,
        options: &PerformOptions,
        observer: Observer,
    ) -> Result<SpeechAnimation> {
        self.hear(Sound::File(sound), options, observer)
            .map_err(driver_error(&self.performer.record()))
    }

    fn hear(
        &self,
        sound: Sound,
        options: &PerformOptions,
        observer: Observer,
    ) -> std::result::Result<SpeechAnimation, DriverError> {
        let (Parts { correction, wiring, face, .. }, rate) = (&self.performer.parts, options.rate);
        let times_in = |seconds: f64| {
            Vec::from_iter((0..rate.frame_at(seconds).max(1)).map(|n| rate.seconds(n)))
        };
        let find = if options.all_speech { Speech::throughout } else { Speech::between_pauses };
        let (speech, times, hearing, controls);
        speech = find(sound)?;
        if correction.rests_between_utterances() {
            times = times_in(speech.seconds);
            let mut blend = correction.blend(&times);
            // An hour's features would take half a gigabyte, so each passage's go once they are used.
            let mut digest = |passage: &mut UtteranceFeatures| {
                let kept = passage.heard.without_features();
                passage.heard.curves = wire(&kept.curves, wiring);
                blend.add(passage);
                passage.heard = kept;
            };
            hearing = wired(speech.hear(&*self.driver, &relay(observer), &mut digest)?, wiring);
            controls = blend.controls(&hearing.whole);
        } else {
            hearing = wired(
                SegmentedFeatures::unbroken(self.driver.hear(sound, &relay(observer))?),
                wiring,
            );
            times = times_in(hearing.whole.seconds);
            controls = correction.controls_at(&hearing, &times);
        }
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
    pub(super) fn is_speaking(&self, seconds: f64) -> bool {
        let next = self.phrases.partition_point(|phrase| phrase.end <= seconds);
        self.phrases.get(next).is_some_and(|phrase| phrase.start <= seconds)
    }

    /// Puts the character's controls in place of the model's.
    pub(super) fn live(
        &mut self,
        character: &mut Character,
        rate: FrameRate,
    ) -> Result<IdleAnimation> {
        self.phrases.iter().for_each(|phrase| character.life.will_speak(phrase.clone()));
        let (mut lived, is_traced) = (IdleAnimation::default(), character.life.trace.is_some());
        for (frame, speech) in (0u32..).zip(&mut self.controls) {
            let Moment { controls, bearing, eyes, life, .. } =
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
