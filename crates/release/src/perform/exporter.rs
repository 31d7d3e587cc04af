//! Lip-syncs any number of audio files to one format, with the driver loaded once.

use alive_animation::character::Character;

use crate::Result;
use crate::event::{Event, Observer};
use crate::inference::Inference;
use crate::model::LoadedModel;
use crate::perform::line::Line;
use crate::perform::options::{PLOT_EXTENSION, PerformOptions, refuse_overwriting};
use crate::perform::trace::write_trace;
use crate::perform::writer::{WriteReport, Writer};

pub struct ExportResult {
    pub frames: usize,
    /// The frames in which the mouth rests because no speech was found.
    pub resting_frames: usize,
    pub report: WriteReport,
    /// The character's final state, if idle motion was on.
    pub character: Option<Character>,
}

pub struct BatchExporter<'a> {
    writer: Writer<'a>,
    inference: Inference<'a>,
}

impl<'a> BatchExporter<'a> {
    pub fn new(
        model: &'a LoadedModel,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Self> {
        observer(Event::Started { job: "listen" });
        let writer = Writer::new(model, options, observer)?;
        // An invalid control stack should fail before the driver is downloaded.
        writer.new_character(0)?;
        let inference = model.inference(options.curves.as_deref(), observer)?;
        Ok(Self { writer, inference })
    }

    /// Lip-syncs and exports one line. The caller must first call [`PerformOptions::check`].
    pub fn perform(&mut self, line: &Line) -> Result<ExportResult> {
        let Writer { options, observer, .. } = self.writer;
        let mut character = self.writer.new_character(line.seed_offset)?;
        let clips = character.iter().flat_map(|character| character.mixer.stack().clip_files());
        refuse_overwriting(&options.outputs(line), &Vec::from_iter(clips))?;
        observer(Event::Started { job: "listen" });
        let mut speech = self.inference.infer(&line.audio, options, observer)?;
        observer(Event::Started { job: "perform" });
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
