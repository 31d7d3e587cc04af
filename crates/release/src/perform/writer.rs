//! Writes an animation in each format, along with its audio and import script.

use std::path::PathBuf;
use std::sync::Arc;

use alive_animation::character::{Character, CharacterAsset};
use alive_animation::life::is_speaking;
use alive_export::{
    BLENDER_SCRIPT, Glb, GlbForm, IdleMotion, Performance, UNREAL_SCRIPT, VizijClip, is_metahuman,
    metahuman_from_arkit, write_live_link, write_metahuman,
};
use alive_files::{FileError, disk, is_same_file};
use alive_retarget::{ControlSet, LipError, refit};
use alive_rig::{Face, Materials};

use crate::event::{Event, Observer};
use crate::inference::{IdleAnimation, SpeechAnimation};
use crate::model::LoadedModel;
use crate::perform::options::{Format, Line, PerformOptions};
use crate::perform::output::{write_arrays, write_buffered, write_media};
use crate::perform::video::{Shot, write_video};
use crate::{ReleaseError, Result};

#[derive(Default)]
pub struct WriteReport {
    pub sidecars: Vec<PathBuf>,
    /// The lip error caused by dropping the extra shapes, for formats that cannot store them.
    pub lip_error: Option<LipError>,
    /// The number of morph targets in a GLB file, and the largest vertex error in mm.
    pub morph_targets: Option<(usize, f32)>,
}

/// `materials` and `asset` are loaded only if the options need them.
pub(super) struct Writer<'a> {
    pub model: &'a LoadedModel,
    pub options: &'a PerformOptions,
    pub observer: Observer<'a>,
    materials: Option<Materials>,
    asset: Option<Arc<CharacterAsset>>,
}

impl<'a> Writer<'a> {
    pub fn new(
        model: &'a LoadedModel,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let is_glb = matches!(options.format, Format::Glb | Format::GlbMorphs);
        let has_idle = options.idle_motion.is_some();
        let materials = if is_glb || has_idle { model.materials()? } else { None };
        let asset = has_idle.then(|| model.asset_with_materials(materials.as_ref()));
        Ok(Self { model, options, observer, materials, asset })
    }

    pub fn new_character(&self) -> Result<Option<Character>> {
        let inputs = self.asset.as_ref().zip(self.options.idle_motion.as_ref());
        inputs.map(|(asset, options)| self.model.character(asset, options)).transpose()
    }

    pub fn face(&self) -> &Face {
        self.asset.as_ref().map_or(self.model.face(), |asset| &asset.face)
    }

    pub fn write(
        &self,
        line: &Line,
        speech: &SpeechAnimation,
        idle: Option<&IdleAnimation>,
    ) -> Result<WriteReport> {
        let (out, face, fps) = (&line.out, self.face(), self.options.rate.per_second());
        let idle_motion = self.asset.as_ref().zip(idle).map(|(asset, idle)| IdleMotion {
            body_rig: &asset.body_rig,
            body_poses: &idle.body_poses,
            eyes: &idle.eyes,
            breath: &idle.breath,
        });
        let (controls, correspondence) = (&speech.controls, &self.model.correspondence);
        let mouth = || correspondence.rig_mouth().centre(face.rig().rest());
        let performance = Performance { face, controls, fps, idle_motion };
        let progress = |done| (self.observer)(Event::Progress { done, total: controls.len() });
        let solve = |set| refit(face, correspondence, controls, set, &|done, _| progress(done));
        let wav_path = line.wav_path();
        let wav_name = wav_path.file_name().unwrap_or_default().to_string_lossy();
        let name = line.audio.file_stem().unwrap_or_default().to_string_lossy();
        let mut report = WriteReport::default();
        let (script_name, script) = match self.options.format {
            Format::Npz => {
                write_arrays(out, |to| {
                    performance.write_npz(to, !self.options.controls_only, progress)
                })?;
                return Ok(report);
            }
            Format::Mp4 | Format::Gif => {
                let shot =
                    Shot { performance, driver_controls: &speech.driver_controls, mouth: mouth() };
                return write_video(shot, line, self.options, self.observer).map(|()| report);
            }
            Format::LiveLink => {
                let (weights, error) = solve(ControlSet::Arkit);
                write_buffered(out, |to| {
                    write_live_link(to, &weights, idle_motion, fps, self.options.timecode_base)
                })?;
                return Ok(WriteReport { lip_error: Some(error), ..report });
            }
            Format::Html => {
                let copy = disk::temp_path(out, "wav");
                let wav = write_media(&copy, |to| alive_media::copy_as_wav(&line.audio, to))
                    .and_then(|()| Ok(std::fs::read(&copy).map_err(FileError::io(out))?));
                disk::remove(&copy)?;
                let page = alive_export::web::player_page(&name, performance, mouth(), wav?);
                disk::write(out, page.as_bytes())?;
                return Ok(report);
            }
            Format::Vizij => {
                let mouths = correspondence.sample(face, 1).mouths(controls);
                let gaps = (0u32..).zip(mouths).map(|(frame, mouth)| {
                    is_speaking(&speech.utterance_times, f64::from(frame) / fps)
                        .then(|| mouth.opening())
                });
                let (weights, spoken_gaps) = (&solve(ControlSet::Arkit).0, &Vec::from_iter(gaps));
                write_buffered(out, |to| {
                    VizijClip { name: &name, fps, weights, spoken_gaps, idle_motion }.write(to)
                })?;
                return Ok(report);
            }
            Format::MetaHuman => {
                let is_native = is_metahuman(face.rig());
                let set = if is_native { ControlSet::Native } else { ControlSet::Arkit };
                let (values, error) = solve(set);
                let (names, values) = if is_native {
                    (face.rig().controls().into(), values)
                } else {
                    metahuman_from_arkit(&values)
                };
                write_buffered(out, |to| {
                    write_metahuman(to, &names, &values, idle_motion, fps, &wav_name)
                })?;
                report.lip_error = Some(error);
                ("unreal.py", UNREAL_SCRIPT)
            }
            format @ (Format::Glb | Format::GlbMorphs) => {
                let form =
                    if format == Format::Glb { GlbForm::Rigged } else { GlbForm::MorphsOnly };
                let glb = Glb::new(performance, form, self.materials.as_ref(), &wav_name, progress)
                    .map_err(|limit| ReleaseError::LongGlb {
                        path: out.clone(),
                        minutes: limit.max_frames as f64 / fps / 60.0,
                    })?;
                write_buffered(out, |to| glb.write(to))?;
                report.morph_targets = Some((glb.morph_targets, glb.max_error_mm));
                ("blender.py", BLENDER_SCRIPT)
            }
        };
        if !is_same_file(&wav_path, &line.audio) {
            write_media(&wav_path, |to| alive_media::copy_as_wav(&line.audio, to))?;
        }
        disk::write(&out.with_extension(script_name), script.as_bytes())?;
        report.sidecars = vec![wav_path.clone(), out.with_extension(script_name)];
        Ok(report)
    }
}
