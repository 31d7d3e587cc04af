//! Lip-syncs any number of audio files to one format, with the driver loaded once.

use alive_animation::character::Character;
use alive_avatar::MouthTransfer;

use crate::event::{Event, Observer};
use crate::inference::Inference;
use crate::model::LoadedModel;
use crate::perform::line::Line;
use crate::perform::options::{PLOT_EXTENSION, PerformOptions, refuse_overwriting};
use crate::perform::trace::write_trace;
use crate::perform::writer::{WriteReport, Writer};
use crate::{ReleaseError, Result};

pub struct ExportResult {
    pub frames: usize,
    /// The frames in which the mouth rests because no speech was found.
    pub resting_frames: usize,
    pub report: WriteReport,
    /// The character's final state, if idle motion was on.
    pub character: Option<Character>,
}

/// Another rig, which shows a model's performance in place of its own.
pub struct StandIn {
    pub model: LoadedModel,
    pub transfer: MouthTransfer,
}

pub struct BatchExporter<'a> {
    writer: Writer<'a>,
    inference: Inference<'a>,
    stand_in: Option<&'a StandIn>,
}

impl<'a> BatchExporter<'a> {
    pub fn new(
        model: &'a LoadedModel,
        stand_in: Option<&'a StandIn>,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Self> {
        observer(Event::Started { job: "listen" });
        let writer =
            Writer::new(stand_in.map_or(model, |stand_in| &stand_in.model), options, observer);
        // An invalid control stack should fail before the driver is downloaded.
        writer.new_character(0)?;
        let inference = model.inference(options.curves.as_deref(), observer)?;
        Ok(Self { writer, inference, stand_in })
    }

    /// Lip-syncs and exports one line. The caller must first call [`PerformOptions::check`].
    pub fn perform(&mut self, line: &Line) -> Result<ExportResult> {
        let Writer { model, options, observer, .. } = self.writer;
        if alive_files::has_extension(&line.out, "vrm")
            && model.avatar.as_ref().is_none_or(|avatar| avatar.model.vrm().is_none())
        {
            return Err(ReleaseError::NotVrm { path: line.out.clone() });
        }
        let mut character = self.writer.new_character(line.seed_offset)?;
        let clips = character.iter().flat_map(|character| character.mixer.stack().clip_files());
        refuse_overwriting(&options.outputs(line), &Vec::from_iter(clips))?;
        observer(Event::Started { job: "listen" });
        let mut speech = self.inference.infer(&line.audio, options, observer)?;
        observer(Event::Started { job: "perform" });
        if let Some(StandIn { transfer, .. }) = self.stand_in {
            speech.controls = transfer.apply(&speech.controls);
            speech.driver_controls = transfer.apply(&speech.driver_controls);
        }
        let idle =
            character.as_mut().map(|c| speech.add_idle_motion(c, options.rate)).transpose()?;
        let mut report = self.writer.write(line, &speech, idle.as_ref())?;
        if let (Some(character), Some(idle), Some(path)) = (&character, &idle, options.trace()) {
            write_trace(path, character, &speech, idle, options.rate.per_second())?;
            report.sidecars.extend([path.into(), path.with_extension(PLOT_EXTENSION)]);
        }
        let (frames, resting_frames) = (speech.controls.len(), speech.resting_frames);
        Ok(ExportResult { frames, resting_frames, report, character })
    }
}
