//! Writing a performance in each format, with the files that go beside it.

use std::path::PathBuf;
use std::sync::Arc;

use alive_animation::character::{Character, CharacterAsset};
use alive_animation::life::is_speaking;
use alive_export::{
    BLENDER_SCRIPT, Glb, GlbForm, Life, Performance, UNREAL_SCRIPT, VizijClip, is_metahuman,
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
pub struct Written {
    pub beside: Vec<PathBuf>,
    /// In a format that cannot carry the extra shapes.
    pub lip_error: Option<LipError>,
    /// In a GLB file: how many, and the furthest in mm that they leave a vertex from its place.
    pub morph_targets: Option<(usize, f32)>,
}

/// A performer with what one format needs of their release.
pub(super) struct Writer<'a> {
    pub performer: &'a LoadedModel,
    pub options: &'a PerformOptions,
    pub observer: Observer<'a>,
    look: Option<Materials>,
    puppet: Option<Arc<CharacterAsset>>,
}

impl<'a> Writer<'a> {
    pub fn new(
        performer: &'a LoadedModel,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let (is_glb, has_life) =
            (matches!(options.format, Format::Glb | Format::GlbMorphs), options.life.is_some());
        let look = if is_glb || has_life { performer.materials()? } else { None };
        let puppet = has_life.then(|| performer.puppet_with(look.as_ref()));
        Ok(Self { performer, options, observer, look, puppet })
    }

    pub fn cast(&self) -> Result<Option<Character>> {
        let both = self.puppet.as_ref().zip(self.options.life.as_ref());
        both.map(|(puppet, options)| self.performer.cast(puppet, options)).transpose()
    }

    pub fn face(&self) -> &Face {
        self.puppet.as_ref().map_or(self.performer.face(), |puppet| &puppet.face)
    }

    pub fn write(
        &self,
        line: &Line,
        acted: &SpeechAnimation,
        lived: Option<&IdleAnimation>,
    ) -> Result<Written> {
        let (out, face, fps) = (&line.out, self.face(), self.options.rate.per_second());
        let life = self.puppet.as_ref().zip(lived).map(
            |(puppet, IdleAnimation { bearings, eyes, breath, .. })| Life {
                body_rig: &puppet.body_rig,
                body_poses: bearings,
                eyes,
                breath,
            },
        );
        let performance = Performance { face, controls: &acted.controls, fps, life };
        let progress =
            |done| (self.observer)(Event::Progress { done, total: acted.controls.len() });
        let solved = |dialect| {
            refit(face, &self.performer.correspondence, &acted.controls, dialect, &|done, _| {
                progress(done)
            })
        };
        let sound = line.sound_beside();
        let sound_name = sound.file_name().unwrap_or_default().to_string_lossy();
        let name = line.sound.file_stem().unwrap_or_default().to_string_lossy();
        let mut written = Written::default();
        let (script_name, script) = match self.options.format {
            Format::Npz => {
                write_arrays(out, |to| {
                    performance.write_npz(to, !self.options.controls_only, progress)
                })?;
                return Ok(written);
            }
            Format::Mp4 | Format::Gif => {
                let mouth = self.performer.correspondence.rig_mouth().centre(face.rig().rest());
                let shot = Shot { performance, driver_alone: &acted.driver_alone, mouth };
                return write_video(shot, line, self.options, self.observer).map(|()| written);
            }
            Format::LiveLink => {
                let (weights, error) = solved(ControlSet::Arkit);
                write_buffered(out, |to| {
                    write_live_link(to, &weights, life, fps, self.options.timecode_base)
                })?;
                return Ok(Written { lip_error: Some(error), ..written });
            }
            Format::Html => {
                let copy = disk::beside(out, "wav");
                let wav = write_media(&copy, |to| alive_media::copy_as_wav(&line.sound, to))
                    .and_then(|()| Ok(std::fs::read(&copy).map_err(FileError::io(out))?));
                disk::remove(&copy)?;
                let mouth = self.performer.correspondence.rig_mouth().centre(face.rig().rest());
                disk::write(
                    out,
                    alive_export::web::player_page(&name, performance, mouth, wav?).as_bytes(),
                )?;
                return Ok(written);
            }
            Format::Vizij => {
                let mouths = self.performer.correspondence.sample(face, 1).mouths(&acted.controls);
                let gaps = (0u32..).zip(mouths).map(|(frame, mouth)| {
                    is_speaking(&acted.phrases, f64::from(frame) / fps).then(|| mouth.opening())
                });
                let (weights, spoken_gaps) = (&solved(ControlSet::Arkit).0, &Vec::from_iter(gaps));
                write_buffered(out, |to| {
                    VizijClip { name: &name, fps, weights, spoken_gaps, life }.write(to)
                })?;
                return Ok(written);
            }
            Format::MetaHuman => {
                let own = is_metahuman(face.rig());
                let (values, error) = solved(if own { ControlSet::Own } else { ControlSet::Arkit });
                let (controls, values) = if own {
                    (face.rig().controls().into(), values)
                } else {
                    metahuman_from_arkit(&values)
                };
                write_buffered(out, |to| {
                    write_metahuman(to, &controls, &values, life, fps, &sound_name)
                })?;
                written.lip_error = Some(error);
                ("unreal.py", UNREAL_SCRIPT)
            }
            format @ (Format::Glb | Format::GlbMorphs) => {
                let form =
                    if format == Format::Glb { GlbForm::Rigged } else { GlbForm::MorphsOnly };
                let glb = Glb::new(performance, form, self.look.as_ref(), &sound_name, progress)
                    .map_err(|limit| ReleaseError::LongGlb {
                        path: out.clone(),
                        minutes: limit.max_frames as f64 / fps / 60.0,
                    })?;
                write_buffered(out, |to| glb.write(to))?;
                written.morph_targets = Some((glb.morph_targets, glb.worst_mm));
                ("blender.py", BLENDER_SCRIPT)
            }
        };
        if !is_same_file(&sound, &line.sound) {
            write_media(&sound, |to| alive_media::copy_as_wav(&line.sound, to))?;
        }
        disk::write(&out.with_extension(script_name), script.as_bytes())?;
        Ok(Written { beside: vec![sound.clone(), out.with_extension(script_name)], ..written })
    }
}
