//! A creator's model, ready to move their face.

mod act;
mod cast;
mod clips;
mod driver;
mod files;
mod film;
mod request;
mod trace;

use std::path::{Path, PathBuf};

use alive_animation::character::Character;

use crate::checkpoint::{self, Parts};
use crate::plan::{Plan, Task};
use crate::profile::Profile;
use crate::releases::Named;
use crate::{Creator, Error, Event, Observer, Result, Root};
use files::Writer;

pub use act::{Inference, SpeechAnimation};
pub use cast::ExplainRequest;
pub use clips::{ClipsRequest, PerformedClips};
pub use driver::DriverPlace;
pub use files::Written;
pub(crate) use request::is_named_as_sound;
pub use request::{Format, LifeOptions, Line, Panel, PerformOptions};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Release(String),
    /// The validation winner, which nobody has promoted.
    Unreleased {
        run: String,
    },
}

pub struct Performed {
    pub frames: usize,
    /// Those in which the mouth rests, as no speech was found.
    pub resting_frames: usize,
    pub written: Written,
    /// As it was left, if there was life.
    pub character: Option<Character>,
}

/// A performer with their driver loaded, for any number of lines in one format.
pub struct BatchExporter<'a> {
    writer: Writer<'a>,
    voice: Inference<'a>,
}

pub struct LoadedModel {
    pub(crate) parts: Parts,
    /// Whose model it is. They need not have a profile under this root.
    pub(crate) creator: Creator,
    /// Its folder, unless it is unreleased.
    pub(crate) release: Option<PathBuf>,
    pub origin: Origin,
    pub driver_place: DriverPlace,
}

impl LoadedModel {
    /// `who` is a creator under `root`, `creator@release`, or else a checkpoint folder.
    pub fn open(root: &Root, who: &Path) -> Result<Self> {
        match Named::find(root, who)? {
            Named { release: Some(release), creator } => Self::of_release(root, creator, release),
            Named { creator: Some(creator), .. } => Self::of_winner(&Plan::open(&creator)?),
            _ => Err(Error::NoCheckpoint { path: who.into() }),
        }
    }

    /// Their current release, or else the validation winner.
    pub fn of(creator: &Creator) -> Result<Self> {
        match checkpoint::locate(&creator.checkpoint()) {
            Some(release) => Self::of_release(&creator.root(), Some(creator.clone()), release),
            None => Self::of_winner(&Plan::open(creator)?),
        }
    }

    pub(crate) fn of_release(
        root: &Root,
        creator: Option<Creator>,
        folder: PathBuf,
    ) -> Result<Self> {
        let (manifest, mut parts) = checkpoint::load(&folder)?;
        creator.iter().for_each(|creator| driver::follow_moved_files(&mut parts, creator));
        Ok(Self {
            parts,
            creator: creator.unwrap_or(root.creator(manifest.creator)),
            release: Some(folder),
            origin: Origin::Release(manifest.release),
            driver_place: DriverPlace::default(),
        })
    }

    pub(crate) fn of_winner(plan: &Plan) -> Result<Self> {
        let heard = (0..plan.project.recordings.len()).map(Task::Driver);
        [Task::Train, Task::Ceiling, Task::Identity]
            .into_iter()
            .chain(heard)
            .try_for_each(|task| plan.require(plan.job(task)))?;
        Ok(Self {
            parts: plan.winner()?,
            creator: plan.project.creator.clone(),
            release: None,
            origin: Origin::Unreleased { run: plan.runs()?.winner },
            driver_place: DriverPlace::default(),
        })
    }

    /// Refuses at once a line that cannot, or must not, be written.
    pub fn check(&self, line: &Line, options: &PerformOptions) -> Result<()> {
        let traces = options
            .trace()
            .into_iter()
            .flat_map(|path| [path.into(), path.with_extension(trace::PLOT)]);
        let directing = options.life.iter().flat_map(|life| life.scene.iter().chain(&life.stack));
        let inputs = Vec::from_iter(options.curves.iter().chain(directing).chain([&line.sound]));
        for (number, out) in [line.out.clone()].into_iter().chain(traces).enumerate() {
            // An `.npz` shows for itself whether it may be replaced.
            let is_at_risk = out.exists() && (number > 0 || options.format != Format::Npz);
            let path = Some(self.creator.profile()).filter(|path| is_at_risk && path.exists());
            let profile = path.map(|path| Profile::read(&path)).transpose()?;
            let mut named = profile
                .iter()
                .flat_map(Profile::files)
                .map(|(_, path)| path)
                .chain(inputs.iter().copied());
            let places = [out.clone(), out.with_file_name(".")];
            if named.any(|input| places.iter().any(|place| request::is_same_file(input, place))) {
                return Err(Error::OverInput { path: out });
            }
        }
        options.check(line)
    }

    pub fn stage<'a>(
        &'a self,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<BatchExporter<'a>> {
        observer(Event::Started { job: "listen" });
        let writer = Writer::new(self, options, observer)?;
        Ok(BatchExporter { writer, voice: self.voice(options.curves.as_deref(), observer)? })
    }
}

impl BatchExporter<'_> {
    /// The line should have passed [`LoadedModel::check`].
    pub fn perform(&self, line: &Line) -> Result<Performed> {
        let Writer { options, observer, .. } = self.writer;
        let mut character = self.writer.cast()?;
        let clips =
            Vec::from_iter(character.iter().flat_map(|own| own.device.stack().clip_files()));
        let mut outs = options.trace().into_iter().chain([&*line.out]);
        if let Some(out) =
            outs.find(|out| clips.iter().any(|clip| request::is_same_file(clip, out)))
        {
            return Err(Error::OverInput { path: out.into() });
        }
        observer(Event::Started { job: "listen" });
        let mut acted = self.voice.act(&line.sound, options, observer)?;
        observer(Event::Started { job: "perform" });
        let lived = character.as_mut().map(|own| acted.live(own, options.rate)).transpose()?;
        let mut written = self.writer.write(line, &acted, lived.as_ref())?;
        if let Some(((character, lived), path)) =
            character.as_ref().zip(lived.as_ref()).zip(options.trace())
        {
            trace::write(path, character, (&acted, lived), options.rate.per_second())?;
            written.beside.extend([path.into(), path.with_extension(trace::PLOT)]);
        }
        Ok(Performed {
            frames: acted.controls.len(),
            resting_frames: acted.resting_frames,
            written,
            character,
        })
    }
}
