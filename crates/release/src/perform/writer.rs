//! Writes an animation in each format, along with its audio and import script.

use std::path::PathBuf;
use std::sync::Arc;

use alive_animation::character::{Character, CharacterAsset};
use alive_animation::life::is_speaking;
use alive_export::{
    BLENDER_SCRIPT, Glb, GlbForm, GlbSource, IdleMotion, Performance, TimecodeBase, UNREAL_SCRIPT,
    VizijClip, is_metahuman, metahuman_from_arkit, write_live_link, write_metahuman,
};
use alive_files::{disk, has_extension};
use alive_retarget::{ControlSet, LipError, Refitter};
use alive_rig::Face;

use crate::event::{Event, Observer};
use crate::inference::{IdleAnimation, SpeechAnimation};
use crate::model::LoadedModel;
use crate::perform::line::Line;
use crate::perform::options::{Format, IdleOptions, PerformOptions};
use crate::perform::output::{write_arrays, write_buffered};
use crate::perform::sidecars::{wav_bytes, write_script, write_wav};
use crate::perform::video::{Shot, write_video};
use crate::{ReleaseError, Result};

#[derive(Default)]
pub struct WriteReport {
    pub sidecars: Vec<PathBuf>,
    /// An import script that had been edited, and so was not replaced.
    pub kept_script: Option<PathBuf>,
    pub timecode_base: Option<TimecodeBase>,
    /// Whether a GLB leaves out changes of colour that the performance has.
    pub has_lost_tints: bool,
    /// The lip error caused by dropping the extra shapes, for formats that cannot store them.
    pub lip_error: Option<LipError>,
    /// The number of morph targets in a GLB file, and the largest vertex error in mm.
    pub morph_targets: Option<(usize, f32)>,
}

/// `asset` is made only if the options need it.
pub(super) struct Writer<'a> {
    pub model: &'a LoadedModel,
    pub options: &'a PerformOptions,
    pub observer: Observer<'a>,
    asset: Option<Arc<CharacterAsset>>,
}

impl<'a> Writer<'a> {
    pub fn new(
        model: &'a LoadedModel,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Self {
        // The asset's face has the irises that a drawing needs.
        let is_drawn = matches!(options.format, Format::Html | Format::Mp4 | Format::Gif);
        let needs_asset = is_drawn || options.idle_motion.is_some();
        Self { model, options, observer, asset: needs_asset.then(|| model.character_asset()) }
    }

    pub fn new_character(&self, seed_offset: u32) -> Result<Option<Character>> {
        let inputs = self.asset.as_ref().zip(self.options.idle_motion.clone());
        let character =
            |(asset, options)| self.model.character(asset, &IdleOptions { seed_offset, ..options });
        inputs.map(character).transpose()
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
        let solve =
            |set| Refitter::new(face, correspondence, set).all(controls, &|done, _| progress(done));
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
                let shot = Shot {
                    performance,
                    look: self.model.look(face),
                    driver_controls: &speech.driver_controls,
                    mouth: mouth(),
                };
                return write_video(shot, line, self.options, self.observer).map(|()| report);
            }
            Format::LiveLink => {
                let (weights, error) = solve(ControlSet::Arkit);
                let base = self
                    .options
                    .timecode_base
                    .unwrap_or(TimecodeBase::for_length(weights.len(), fps));
                write_buffered(out, |to| write_live_link(to, &weights, idle_motion, fps, base))?;
                return Ok(WriteReport { lip_error: error, timecode_base: Some(base), ..report });
            }
            Format::Html => {
                let page = alive_export::web::player_page(
                    &name,
                    performance,
                    self.model.look(face),
                    mouth(),
                    wav_bytes(line)?,
                );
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
                let wav_name = report.add_wav(line)?;
                write_buffered(out, |to| {
                    write_metahuman(to, &names, &values, idle_motion, fps, &wav_name)
                })?;
                report.lip_error = error;
                ("unreal.py", UNREAL_SCRIPT)
            }
            format @ (Format::Glb | Format::GlbMorphs) => {
                let form =
                    if format == Format::Glb { GlbForm::Rigged } else { GlbForm::MorphsOnly };
                let source = self
                    .model
                    .avatar
                    .as_deref()
                    .map_or(GlbSource::Rig(form, self.model.materials.as_ref()), GlbSource::Avatar);
                let mut glb = Glb::new(
                    performance,
                    source,
                    self.model.skin.as_ref(),
                    self.options.colour_tints,
                    progress,
                )
                .map_err(|limit| ReleaseError::LongGlb {
                    path: out.clone(),
                    minutes: limit.max_frames as f64 / fps / 60.0,
                })?;
                glb.set_sound(&report.add_wav(line)?);
                write_buffered(out, |to| glb.write(to))?;
                report.has_lost_tints = !self.options.colour_tints
                    && idle_motion.is_some_and(|idle| idle.has_colour_tints());
                report.morph_targets = Some((glb.morph_targets, glb.max_error_mm));
                (
                    if has_extension(out, "vrm") { "vrm.blender.py" } else { "blender.py" },
                    BLENDER_SCRIPT,
                )
            }
        };
        let script_path = out.with_extension(script_name);
        if write_script(&script_path, script)? {
            report.sidecars.push(script_path);
        } else {
            report.kept_script = Some(script_path);
        }
        Ok(report)
    }
}

impl WriteReport {
    /// Writes the audio beside the export, and returns its file name.
    fn add_wav(&mut self, line: &Line) -> Result<String> {
        let path = write_wav(line)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        self.sidecars.push(path);
        Ok(name)
    }
}
