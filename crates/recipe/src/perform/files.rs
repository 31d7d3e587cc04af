//! Writing a performance in each format, with the files that go beside it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use alive_arrays::ArrayError;
use alive_export::{
    BLENDER_SCRIPT, Glb, GlbForm, Performance, UNREAL_SCRIPT, is_metahuman, metahuman_from_arkit,
    write_live_link, write_metahuman,
};
use alive_fit::{Cover, Dialect, LipError, refit};
use alive_media::MediaError;
use alive_rig::Look;

use super::request::is_same_file;
use super::{Acted, Format, Line, PerformOptions, Performer, film};
use crate::plan::Plan;
use crate::profile::Profile;
use crate::steps::COVER;
use crate::{Error, Event, Observer, Result, disk, look};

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
    pub performer: &'a Performer,
    pub options: &'a PerformOptions,
    pub observer: Observer<'a>,
    cover: Option<Cover>,
    look: Option<Look>,
}

impl<'a> Writer<'a> {
    pub fn new(
        performer: &'a Performer,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let (mut cover, mut look) = (None, None);
        match (options.format, performer.release.as_ref().map(|release| release.join("rig"))) {
            (Format::Npz, _) => {}
            (Format::Glb | Format::GlbMorphs, Some(rig)) => look = look::load(&rig)?,
            (Format::Glb | Format::GlbMorphs, None) => {
                look = look::of_profile(&Profile::read(&performer.creator.profile())?)?
            }
            (_, Some(rig)) if !rig.join(COVER).exists() => {
                return Err(Error::ReleaseWithoutFootage {
                    path: performer.release.clone().unwrap_or(rig),
                });
            }
            (_, Some(rig)) => cover = Some(Cover::load(&rig.join(COVER))?),
            (_, None) => cover = Some(Plan::open(&performer.creator)?.cover()?),
        }
        Ok(Self { performer, options, observer, cover, look })
    }

    pub fn cover(&self) -> &Cover {
        self.cover.as_ref().expect("it is loaded for the formats that need it")
    }

    pub fn write(&self, line: &Line, acted: &Acted) -> Result<Written> {
        let (out, face, fps) =
            (&line.out, &self.performer.parts.face, self.options.rate.per_second());
        let performance = Performance { face, controls: &acted.controls, fps };
        let progress =
            |done| (self.observer)(Event::Progress { done, total: acted.controls.len() });
        let solved = |dialect| {
            refit(face, self.cover(), &acted.controls, dialect, &|done, _| progress(done))
        };
        let sound = line.sound_beside();
        let sound_name = sound.file_name().unwrap_or_default().to_string_lossy();
        let mut written = Written::default();
        let (script_name, script) = match self.options.format {
            Format::Npz => {
                write_arrays(out, |to| {
                    performance.write_npz(to, !self.options.controls_only, progress)
                })?;
                return Ok(written);
            }
            Format::Mp4 | Format::Gif => return film::write(self, line, acted).map(|()| written),
            Format::LiveLink => {
                let (weights, error) = solved(Dialect::Arkit);
                write_buffered(out, |to| {
                    write_live_link(to, &weights, fps, self.options.timecode_base)
                })?;
                return Ok(Written { lip_error: Some(error), ..written });
            }
            Format::MetaHuman => {
                let own = is_metahuman(face.rig());
                let (values, error) = solved(if own { Dialect::Own } else { Dialect::Arkit });
                let (controls, values) = if own {
                    (face.rig().controls().into(), values)
                } else {
                    metahuman_from_arkit(&values)
                };
                write_buffered(out, |to| {
                    write_metahuman(to, (&controls, &values), fps, &sound_name)
                })?;
                written.lip_error = Some(error);
                ("unreal.py", UNREAL_SCRIPT)
            }
            format @ (Format::Glb | Format::GlbMorphs) => {
                let form =
                    if format == Format::Glb { GlbForm::Rigged } else { GlbForm::MorphsOnly };
                let glb = Glb::of(performance, (form, self.look.as_ref()), &sound_name, progress)
                    .map_err(|limit| Error::LongGlb {
                    path: out.clone(),
                    minutes: limit.most_frames as f64 / fps / 60.0,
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

// Each of these names `out` in an error, and not the unfinished file.

pub(super) fn write_arrays(
    out: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), ArrayError>,
) -> Result<()> {
    disk::replace(out, |partial| {
        Ok(write(partial).map_err(|error| ArrayError { path: out.into(), ..error })?)
    })
}

pub(super) fn write_media(
    out: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), MediaError>,
) -> Result<()> {
    disk::replace(out, |partial| {
        let renamed = |e: MediaError| if e.path == partial { e.fault.in_file(out) } else { e };
        Ok(write(partial).map_err(renamed)?)
    })
}

fn write_buffered(
    out: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    disk::replace(out, |partial| {
        let mut file = BufWriter::new(File::create(partial).map_err(Error::io(out))?);
        write(&mut file).and_then(|()| file.flush()).map_err(Error::io(out))
    })
}
