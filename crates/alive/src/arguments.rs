//! The command line.

use std::path::PathBuf;

use alive_media::FrameRate;
use alive_recipe::{DeviceChoice, Format, Name, Panel, Part, Review, Step, TimecodeBase};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

/// Learns how one person's face moves when they speak, and performs any speech with it.
#[derive(Parser)]
#[command(name = "alive", version, args_override_self = true)]
#[command(
    after_help = "Start with `alive demo`, or `alive new <creator> --video FILE` for your own footage.\n\
    Exit codes: 0 done, 1 failed, 2 wrong usage, 3 waiting for a person."
)]
pub struct Arguments {
    /// The folder that holds profiles/, creators/ and checkpoints/ [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make up a creator, build it, promote it and perform a line
    Demo,
    /// Write a commented profile for a new creator
    New {
        /// The person being modelled
        creator: Name,
        /// A video of them speaking, which the build will track; repeat it for more
        #[arg(long, value_name = "FILE")]
        video: Vec<PathBuf>,
        /// A MetaHuman's .dna, or a glTF with ARKit morph targets [default: the built-in head]
        #[arg(long, value_name = "FILE")]
        rig: Option<PathBuf>,
    },
    /// Check Python, ffmpeg and the GPU, and say what to install
    Doctor,
    /// Run every step that is not done, as far as the reviews allow
    Build(Build),
    /// Say what is done, stale or waiting, and the next command
    Status {
        /// Leave it out for a table of all
        creator: Option<Name>,
    },
    /// Record that you looked at a review's picture, or that held-out clips may be left out
    Signoff(Signoff),
    /// Serve a page on which to follow builds, review with sound, promote, and drive the face live
    Studio {
        /// The one that the page opens on
        creator: Option<Name>,
        /// 0 takes a free one [default: 7347, or a free one if that is taken]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
        /// Start no browser
        #[arg(long)]
        no_open: bool,
    },
    /// Write the reviews as one page, for a colleague who has no footage
    Review {
        /// The person being modelled
        creator: Name,
        /// Where to write it (.html)
        #[arg(short, long)]
        out: PathBuf,
    },
    /// Train with other settings, rank them on validation, and say which differences are luck
    Sweep(Sweep),
    /// Release the run that won on validation
    Promote {
        /// The person being modelled
        creator: Name,
        /// What is still wrong with the model, for whoever uses it next
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        wrong: String,
        /// The run that you mean; refused unless it is the winner
        #[arg(long, value_name = "NAME")]
        run: Option<String>,
    },
    /// List the releases, and check that each is whole
    Releases {
        /// Leave it out for everyone's
        creator: Option<Name>,
    },
    /// Make another release the current one
    Rollback {
        /// The person being modelled
        creator: Name,
        /// Such as r1
        release: String,
        /// Who decided [default: your login name]
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Score two releases on the clips held out from both, and draw them side by side
    Compare(Compare),
    /// Move a creator's face from any speech, or from that of their own clips
    Perform(Perform),
    /// Write a face's control stack as a file to edit, or check the one that is there
    Face {
        /// A creator's name, CREATOR@RELEASE, or a checkpoint folder
        #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
        who: PathBuf,
    },
    /// Say what set a control at some moment of a performance with life
    Explain(Explain),
    /// Say what a rig, track, sound, model or checkpoint is, and what alive will make of it
    Inspect {
        /// A file, a folder or CREATOR@RELEASE
        file: PathBuf,
        /// Try ONNX graphs with this ONNX Runtime library
        #[arg(long, value_name = "LIBRARY")]
        onnxruntime: Option<PathBuf>,
    },
    /// Time the rig's kernel and a whole build, on this machine's CPU and GPU
    Bench(Bench),
    /// Free the cache. Decisions and releases stay
    Clean {
        /// Leave it out for everyone
        creator: Option<Name>,
        /// Say how much it would free, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a script that completes alive's commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Build {
    /// The person being modelled
    pub creator: Name,
    /// How far to build: `clips` only tracks or converts the footage
    #[arg(long, default_value = "motion", value_parser = ["clips", "motion"])]
    pub stage: String,
    /// Stop after this step
    #[arg(long, value_name = "STEP")]
    #[arg(value_parser = PossibleValuesParser::new(Step::NAMES).try_map(|name| name.parse::<Step>()))]
    pub until: Option<Step>,
    /// Say what would run, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Pass the reviews, and record that nobody looked
    #[arg(long)]
    pub trust_gates: bool,
    /// Fit a signed rig anew, to the training clips as they now are
    #[arg(long)]
    pub refit_identity: bool,
    /// What to train on
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(Args)]
pub struct Sweep {
    /// The person being modelled
    pub creator: Name,
    /// One trial, such as 'train.steps=8000, driver.layer=3'; repeat it for more [default: six near
    /// the profile's settings]
    #[arg(long = "try", value_name = "SETTINGS")]
    pub tries: Vec<String>,
    /// What to train on
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// A real GPU, and otherwise the CPU
    Auto,
    /// The CPU
    Cpu,
    /// Any GPU, even one that runs in software
    Gpu,
}

impl From<Device> for DeviceChoice {
    fn from(device: Device) -> Self {
        match device {
            Device::Auto => Self::Auto,
            Device::Cpu => Self::Cpu,
            Device::Gpu => Self::Gpu,
        }
    }
}

#[derive(Args)]
pub struct Bench {
    #[command(subcommand)]
    pub benchmark: Option<Benchmark>,
    /// What to run on [default: auto; with no benchmark named, the CPU and any real GPU]
    #[arg(long, global = true)]
    pub device: Option<Device>,
}

#[derive(Subcommand)]
pub enum Benchmark {
    /// A rig of a MetaHuman's size, forward and gradient
    Rig,
    /// Each step's time and peak memory, for a made-up creator on a rig of that size
    Build(BenchBuild),
    /// One step of a control stack with a MetaHuman's 263 controls
    Device,
    /// The live face: writes and speech, with five clients of which one has stalled
    Studio {
        /// A creator who can perform
        creator: Name,
    },
    /// The ceiling's solver against 400 gradient steps a frame, on the CPU
    Ceiling {
        /// A creator who is built as far as the ceiling
        creator: Name,
    },
}

#[derive(Args)]
pub struct BenchBuild {
    /// Minutes of footage, each of which takes 0.15 GB of disk
    #[arg(long, default_value_t = Self::default().minutes)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=600))]
    pub minutes: u32,
    /// Track the front of the face alone, which takes less disk
    #[arg(long)]
    pub sparse: bool,
    /// Training steps [default: the recipe's]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub steps: Option<u32>,
    /// Work in this new folder, and keep it as a root with the creator `bench`
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
}

impl Default for BenchBuild {
    fn default() -> Self {
        Self { minutes: 27, sparse: false, steps: None, keep: None }
    }
}

#[derive(Args)]
pub struct Signoff {
    /// The person being modelled
    pub creator: Name,
    /// What you looked at
    #[arg(value_parser = one_of(Review::ALL, Review::name), required_unless_present = "from")]
    pub review: Option<Review>,
    /// What you saw
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "from")]
    pub note: Option<String>,
    /// Instead, the record that a page of `alive review` gave back
    #[arg(long, value_name = "FILE", conflicts_with_all = ["review", "note", "by", "recording", "reject"])]
    pub from: Option<PathBuf>,
    /// Who looked [default: your login name]
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    /// Only for this recording [default: all that are waiting]
    #[arg(long, value_name = "NAME")]
    pub recording: Option<String>,
    /// Say no, which stops the build
    #[arg(long)]
    pub reject: bool,
}

#[derive(Args)]
pub struct Compare {
    /// `me r1 r2`, `me@r1 me@r2`, two checkpoint folders, or `me` for the current release and the one before
    #[arg(required = true, num_args = 1..=3, value_name = "WHAT")]
    pub what: Vec<String>,
    /// Where to write the picture (.png) [default: in the creator's cache]
    #[arg(short, long)]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Perform {
    /// A creator's name, CREATOR@RELEASE, or a checkpoint folder
    #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
    pub who: PathBuf,
    /// The speech: a sound, a video, or a folder of them
    #[arg(required_unless_present = "clips")]
    pub sound: Option<PathBuf>,
    /// Instead of a sound: the creator's own clips, on video time and with the head's place in each frame
    #[arg(long, value_name = "PART", conflicts_with_all = ["sound", "fps", "all_speech", "curves", "format", "beside", "height", "timecode_base", "life", "scene", "face", "seed", "trace"])]
    #[arg(value_parser = one_of([Part::Train, Part::Val, Part::Test], Part::name))]
    pub clips: Option<Part>,
    /// With --clips, only this recording's
    #[arg(long, value_name = "NAME", conflicts_with = "sound")]
    pub recording: Option<String>,
    /// Where to write: .npz, .glb, .csv (Live Link Face), .json (MetaHuman curves), .vizij.json, .html, .mp4, .gif, or a folder
    #[arg(short, long)]
    pub out: PathBuf,
    /// What to write [default: as the extension says; npz into a folder]
    #[arg(long, value_parser = one_of(Format::ALL, Format::name))]
    pub format: Option<Format>,
    /// In a film, also show the sound's own video, the driver alone, or both
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = one_of(Panel::ALL, Panel::name))]
    pub beside: Vec<Panel>,
    /// A film's height in pixels [default: 720, and 360 for a GIF]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(64..=2160))]
    pub height: Option<u32>,
    /// The frames that a CSV's timecode counts in a second [default: 60]
    #[arg(long, value_name = "BASE")]
    #[arg(value_parser = one_of([TimecodeBase::Thirty, TimecodeBase::Sixty], TimecodeBase::name))]
    pub timecode_base: Option<TimecodeBase>,
    /// Leave out the posed points
    #[arg(long)]
    pub controls_only: bool,
    /// Give an .npz blinks, gaze, breath and a moving head, as the other formats have
    #[arg(long)]
    pub life: bool,
    /// The model alone
    #[arg(long, conflicts_with_all = ["life", "scene", "face", "seed", "trace"])]
    pub no_life: bool,
    /// Also write life's decisions to this .json file, and a plot of them beside it
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub directing: Directing,
    #[command(flatten)]
    pub hearing: SegmentedFeatures,
}

#[derive(Args)]
pub struct Explain {
    /// A creator's name, CREATOR@RELEASE, or a checkpoint folder
    #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
    pub who: PathBuf,
    /// One of the rig's controls, such as jawOpen, or any key of the stack
    pub control: String,
    /// The moment, up to an hour
    #[arg(long, value_name = "SECONDS", value_parser = within_an_hour)]
    pub at: f64,
    /// The speech [default: silence]
    #[arg(long, value_name = "FILE")]
    pub sound: Option<PathBuf>,
    #[command(flatten)]
    pub directing: Directing,
    #[command(flatten)]
    pub hearing: SegmentedFeatures,
}

#[derive(Args)]
pub struct Directing {
    /// Timed stimuli, gaze targets, poses and clips, in a .toml file
    #[arg(long, value_name = "FILE")]
    pub scene: Option<PathBuf>,
    /// The control stack [default: creators/CREATOR/face.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    pub face: Option<PathBuf>,
    /// Another number gives other blinks and glances [default: the scene's, or 0]
    #[arg(long, value_name = "NUMBER")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct SegmentedFeatures {
    /// Frames a second, such as 25 or 30000/1001
    #[arg(long, default_value = "30")]
    pub fps: FrameRate,
    /// Look for no pauses: for a whisper, or speech under music
    #[arg(long)]
    pub all_speech: bool,
    /// This sound's curves, for a model that was trained on curves computed elsewhere
    #[arg(long, value_name = "FILE")]
    pub curves: Option<PathBuf>,
    /// The driver's folder, if it is not where it was in training
    #[arg(long, value_name = "FOLDER")]
    pub driver: Option<PathBuf>,
    /// Run the driver's ONNX graphs with this ONNX Runtime library
    #[arg(long, value_name = "LIBRARY")]
    pub onnxruntime: Option<PathBuf>,
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name_of)).try_map(move |name| {
        all.into_iter().find(|&one| name_of(one) == name).ok_or("is not one of the choices")
    })
}

fn within_an_hour(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|own| (0.0..=3600.0).contains(own))
        .ok_or("give seconds from 0 to 3600")
}
