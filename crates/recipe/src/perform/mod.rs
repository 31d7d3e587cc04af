//! A creator's model, ready to move their face.

mod clips;
mod driver;
mod files;
mod film;
mod request;

use std::path::{Path, PathBuf};

use alive_correction::driver_alone;
use alive_drivers::{Driver, Sound, Speech};
use alive_speech::{Hearing, Passage};

use crate::checkpoint::{self, Parts};
use crate::plan::{Plan, Task};
use crate::profile::Profile;
use crate::releases::Named;
use crate::steps::{driver_error, relay, wire, wired};
use crate::{Creator, Error, Event, Observer, Result, Root};
pub use clips::{ClipsRequest, PerformedClips};
pub use driver::DriverPlace;
use files::Writer;
pub use files::Written;
pub(crate) use request::is_named_as_sound;
pub use request::{Format, Line, Panel, PerformOptions};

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
}

/// A performer with their driver loaded, for any number of lines in one format.
pub struct Stage<'a> {
    writer: Writer<'a>,
    driver: Box<dyn Driver>,
}

/// One value a control in each frame.
struct Acted {
    controls: Vec<Vec<f32>>,
    /// Empty unless a film is to show it.
    driver_alone: Vec<Vec<f32>>,
    resting_frames: usize,
}

pub struct Performer {
    pub(crate) parts: Parts,
    /// Whose model it is. They need not have a profile under this root.
    pub(crate) creator: Creator,
    /// Its folder, unless it is unreleased.
    pub(crate) release: Option<PathBuf>,
    pub origin: Origin,
    pub driver_place: DriverPlace,
}

impl Performer {
    /// `who` is a creator under `root`, `creator@release`, or else a checkpoint folder.
    pub fn open(root: &Root, who: &Path) -> Result<Self> {
        match Named::find(root, who)? {
            Named { release: Some(release), creator } => Self::of_release(root, creator, release),
            Named { creator: Some(creator), .. } => Self::of_winner(&Plan::open(&creator)?),
            _ => Err(Error::NoCheckpoint { path: who.into() }),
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
        // An `.npz` shows for itself whether it may be replaced.
        let is_at_risk = line.out.exists() && options.format != Format::Npz;
        let path = Some(self.creator.profile()).filter(|path| is_at_risk && path.exists());
        let profile = path.map(|path| Profile::read(&path)).transpose()?;
        let named = profile.iter().flat_map(Profile::files).map(|(_, path)| path);
        let places = [line.out.clone(), line.out.with_file_name(".")];
        let is_lost =
            |input: &PathBuf| places.iter().any(|place| request::is_same_file(input, place));
        if named.chain(&options.curves).chain([&line.sound]).any(is_lost) {
            return Err(Error::OverInput { path: line.out.clone() });
        }
        options.check(line)
    }

    pub fn stage<'a>(
        &'a self,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<Stage<'a>> {
        observer(Event::Started { job: "listen" });
        let writer = Writer::new(self, options, observer)?;
        Ok(Stage { writer, driver: self.driver(options.curves.as_deref(), observer)? })
    }
}

impl Stage<'_> {
    /// The line should have passed [`Performer::check`].
    pub fn perform(&self, line: &Line) -> Result<Performed> {
        let Writer { performer, observer, .. } = self.writer;
        observer(Event::Started { job: "listen" });
        let acted =
            self.act(Sound::File(&line.sound)).map_err(driver_error(&performer.record()))?;
        observer(Event::Started { job: "perform" });
        let written = self.writer.write(line, &acted)?;
        Ok(Performed {
            frames: acted.controls.len(),
            resting_frames: acted.resting_frames,
            written,
        })
    }

    fn act(&self, sound: Sound) -> std::result::Result<Acted, alive_drivers::DriverError> {
        let Writer { performer, options, observer, .. } = self.writer;
        let (Parts { correction, wiring, face, .. }, rate) = (&performer.parts, options.rate);
        let times_in = |seconds: f64| {
            Vec::from_iter((0..rate.frame_at(seconds).max(1)).map(|n| rate.seconds(n)))
        };
        let (times, hearing, controls);
        if correction.rests_between_utterances() {
            let find = if options.all_speech { Speech::throughout } else { Speech::between_pauses };
            let speech = find(sound)?;
            times = times_in(speech.seconds);
            let mut blend = correction.blend(&times);
            // An hour's features would take half a gigabyte, so each passage's go once they are used.
            let mut digest = |passage: &mut Passage| {
                let kept = passage.heard.without_features();
                passage.heard.curves = wire(&kept.curves, wiring);
                blend.add(passage);
                passage.heard = kept;
            };
            hearing = wired(speech.hear(&*self.driver, &relay(observer), &mut digest)?, wiring);
            controls = blend.controls(&hearing.whole);
        } else {
            hearing = wired(Hearing::unbroken(self.driver.hear(sound, &relay(observer))?), wiring);
            times = times_in(hearing.whole.seconds);
            controls = correction.controls_at(&hearing, &times);
        }
        let shown = if options.beside.contains(&Panel::Driver) { &times[..] } else { &[] };
        Ok(Acted {
            controls,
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
