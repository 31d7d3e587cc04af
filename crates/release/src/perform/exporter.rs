//! Performs any number of lines in one format, with the driver loaded once.

use alive_animation::character::Character;

use crate::Result;
use crate::event::{Event, Observer};
use crate::inference::Inference;
use crate::model::LoadedModel;
use crate::perform::options::{Line, PLOT, PerformOptions, refuse_overwriting};
use crate::perform::trace::write_trace;
use crate::perform::writer::{Writer, Written};

pub struct Performed {
    pub frames: usize,
    /// Those in which the mouth rests, as no speech was found.
    pub resting_frames: usize,
    pub written: Written,
    /// As it was left, if there was life.
    pub character: Option<Character>,
}

pub struct BatchExporter<'a> {
    writer: Writer<'a>,
    voice: Inference<'a>,
    /// The first line's character. It is made early, to refuse a wrong stack before any download.
    first_character: Option<Character>,
}

impl<'a> BatchExporter<'a> {
    pub fn new(
        model: &'a LoadedModel,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Self> {
        observer(Event::Started { job: "listen" });
        let writer = Writer::new(model, options, observer)?;
        let first_character = writer.cast()?;
        Ok(Self {
            writer,
            voice: model.voice(options.curves.as_deref(), observer)?,
            first_character,
        })
    }

    /// Writes one line, which should have passed [`PerformOptions::check`].
    pub fn perform(&mut self, line: &Line) -> Result<Performed> {
        let Writer { options, observer, .. } = self.writer;
        let mut character = match self.first_character.take() {
            None => self.writer.cast()?,
            first => first,
        };
        let clips = Vec::from_iter(
            character.iter().flat_map(|character| character.device.stack().clip_files()),
        );
        refuse_overwriting(&options.outputs(line), &clips)?;
        observer(Event::Started { job: "listen" });
        let mut acted = self.voice.act(&line.sound, options, observer)?;
        observer(Event::Started { job: "perform" });
        let lived = character.as_mut().map(|own| acted.live(own, options.rate)).transpose()?;
        let mut written = self.writer.write(line, &acted, lived.as_ref())?;
        if let Some(((character, lived), path)) =
            character.as_ref().zip(lived.as_ref()).zip(options.trace())
        {
            write_trace(path, character, &acted, lived, options.rate.per_second())?;
            written.beside.extend([path.into(), path.with_extension(PLOT)]);
        }
        Ok(Performed {
            frames: acted.controls.len(),
            resting_frames: acted.resting_frames,
            written,
            character,
        })
    }
}
