//! The command line.

use std::path::{Path, PathBuf};

use alive_export::TimecodeBase;
use alive_files::Name;
use alive_fit::Subset;
use alive_live::{LookAhead, Target};
use alive_media::{FrameRate, PcmRate};
use alive_motion::Review;
use alive_project::Step;
use alive_release::{Format, Panel};
use alive_speech::drivers::Model;
use alive_studio::PageOrigin;
use alive_train::DeviceChoice;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

/// Learns how one person's face moves when they speak, and lip-syncs that face to any speech.
#[derive(Parser)]
#[command(name = "alive", version, args_override_self = true)]
#[command(
    after_help = "Start with `alive demo` or `alive lipsync SOUND -o out.mp4`, or `alive new <creator> --video FILE` for your own footage.\n\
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
    /// Generate a synthetic creator, train and release a model, and lip-sync one line
    Demo,
    /// Lip-sync any face to any audio, with the base model: no footage and no build
    #[command(after_help = "Life is idle motion: blinks, gaze, breathing and head movement.")]
    Lipsync(Lipsync),
    /// Lip-sync speech as it arrives on stdin, and print it or send it to Unreal or a VTuber program
    #[command(
        after_help = "From a microphone: arecord -q -f S16_LE -r 16000 | alive stream --rate 16000 --to livelink://127.0.0.1:11111"
    )]
    Stream(Stream),
    /// Write a commented profile for a new creator (the person whose face is modelled)
    New {
        /// The creator's name
        creator: Name,
        /// A video of them speaking, which the build will track; repeat it for more
        #[arg(long, value_name = "FILE")]
        video: Vec<PathBuf>,
        /// A MetaHuman's .dna, or a glTF with ARKit morph targets [default: the built-in head]
        #[arg(long, value_name = "FILE")]
        rig: Option<PathBuf>,
    },
    /// Check Python, ffmpeg and the GPU, and list what to install
    Doctor,
    /// Run the remaining build steps, stopping at any review that needs a sign-off
    #[command(after_help = "The driver is the speech model, which turns audio into features.\n\
        The ceiling is the best score that the rig could possibly reach on this footage.")]
    Build(Build),
    /// Show which steps are done, stale or waiting, and the command to run next
    Status {
        /// The creator's name [default: a table of all creators]
        creator: Option<Name>,
    },
    /// Accept or reject a review: of an image, or of a change that excludes held-out clips
    Signoff(Signoff),
    /// Open a local web page to follow builds, review with audio, promote, and drive the face live
    Studio(Studio),
    /// Save the reviews as one web page, for a colleague who does not have the footage
    Review {
        /// The creator's name
        creator: Name,
        /// Where to write it (.html)
        #[arg(short, long)]
        out: PathBuf,
    },
    /// Train with other settings, and rank them by validation score
    #[command(
        after_help = "Luck is seed noise: the difference that another seed alone can make.\n\
        Rehearsal, as in rehearsal.minutes, is augmentation: training on altered copies of the audio."
    )]
    Sweep(Sweep),
    /// Release the training run with the best validation score
    Promote {
        /// The creator's name
        creator: Name,
        /// The model's known issues, for whoever uses it next
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        wrong: String,
        /// Promote only if this run has the best validation score
        #[arg(long, value_name = "NAME")]
        run: Option<String>,
        /// Promote even a model that fails a check, or is worse than the current release
        #[arg(long)]
        anyway: bool,
    },
    /// List the releases, and check their files for damage
    Releases {
        /// The creator's name [default: all creators]
        creator: Option<Name>,
    },
    /// Make another release the current one
    Rollback {
        /// The creator's name
        creator: Name,
        /// The release to make current, such as r1
        release: String,
        /// Who decided [default: your login name]
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Score two releases on clips that neither was trained on, and draw them side by side
    Compare(Compare),
    /// Lip-sync a creator's face to any audio, or to their own clips
    #[command(after_help = "Life is idle motion: blinks, gaze, breathing and head movement.")]
    Perform(Perform),
    /// Write a face's default control stack to an editable file, or check the file if it exists
    Face {
        /// A creator's name, CREATOR@RELEASE, or a checkpoint folder
        #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
        who: PathBuf,
    },
    /// Show what sets a control at one moment of a performance, idle motion included
    Explain(Explain),
    /// Identify a rig, track, audio file, model or checkpoint, and say how to use it
    Inspect {
        /// A file, a folder or CREATOR@RELEASE
        file: PathBuf,
        /// Load ONNX graphs with this ONNX Runtime library
        #[arg(long, value_name = "LIBRARY")]
        onnxruntime: Option<PathBuf>,
        /// Also draw a rig at rest, open, shut, rounded and blinking, in this PNG file
        #[arg(short, long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Work with base models, which lip-sync any face and from which creators start
    #[command(subcommand)]
    Base(BaseCommand),
    /// Time the rig's kernel and a whole build, on this machine's CPU and GPU
    Bench(Bench),
    /// Empty the build cache, keeping sign-offs, other decisions and releases
    Clean {
        /// The creator's name [default: all creators]
        creator: Option<Name>,
        /// Show how much space would be freed, without removing anything
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a tab-completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Build {
    /// The creator's name
    pub creator: Name,
    /// How far to build: `clips` only tracks or converts the footage
    #[arg(long, default_value = "motion", value_parser = ["clips", "motion"])]
    pub stage: String,
    /// Stop after this step
    #[arg(long, value_name = "STEP")]
    #[arg(value_parser = PossibleValuesParser::new(Step::NAMES).try_map(|name| name.parse::<Step>()))]
    pub until: Option<Step>,
    /// List the steps that would run, without writing anything
    #[arg(long)]
    pub dry_run: bool,
    /// Skip the reviews, and record that nobody looked at them
    #[arg(long)]
    pub trust_gates: bool,
    /// Fit the rig again to the current training clips, even if it is signed off
    #[arg(long)]
    pub refit_identity: bool,
    /// The device to train on
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(Args)]
pub struct Sweep {
    /// The creator's name
    pub creator: Name,
    /// One trial, such as 'train.steps=8000, driver.layer=3'; repeat it for more [default: six
    /// variations of the profile's settings]
    #[arg(long = "try", value_name = "SETTINGS")]
    pub tries: Vec<String>,
    /// The device to train on
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// A hardware GPU if there is one, and otherwise the CPU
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
    /// The device to run on [default: auto; with no benchmark named, the CPU and any hardware GPU]
    #[arg(long, global = true)]
    pub device: Option<Device>,
}

#[derive(Subcommand)]
pub enum Benchmark {
    /// Time the forward and backward passes of a rig of a MetaHuman's size
    Rig,
    /// Time a training step at the default settings
    Step,
    /// Measure each build step's time and peak memory, for a synthetic creator
    Build(BenchBuild),
    /// Time the drawing of a 720p video of a speaking rig, without encoding it
    Film {
        /// A MetaHuman's .dna, or a glTF or VRM avatar [default: the built-in head]
        rig: Option<PathBuf>,
    },
    /// Time one step of a control stack with a MetaHuman's 263 controls
    Device,
    /// Measure the live face's latency for commands and speech, with four reading clients and a stalled one
    Studio {
        /// A creator who has a trained model
        creator: Name,
    },
    /// Measure a stream's share of a core, its delays, and its memory over a long run
    Stream {
        #[command(flatten)]
        face: FaceArguments,
        /// Minutes of speech for the long run, which goes as fast as it can
        #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..=600))]
        minutes: u32,
    },
    /// Compare the ceiling's solver with 400 gradient steps a frame, on the CPU
    Ceiling {
        /// A creator whose build has finished the ceiling step
        creator: Name,
    },
}

#[derive(Args)]
pub struct BenchBuild {
    /// Minutes of footage to generate; each minute takes 0.15 GB of disk
    #[arg(long, default_value_t = Self::default().minutes)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=600))]
    pub minutes: u32,
    /// Track only the front of the face, which takes less disk
    #[arg(long)]
    pub sparse: bool,
    /// Training steps [default: the recipe's]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub steps: Option<u32>,
    /// Build in this new folder and keep it, so that you can use it as --root with the creator `bench`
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
    /// The creator's name
    pub creator: Name,
    /// The review that you are deciding
    #[arg(value_parser = one_of(Review::ALL, Review::name), required_unless_present = "from")]
    pub review: Option<Review>,
    /// What you saw
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "from")]
    pub note: Option<String>,
    /// Read the decisions from a file saved by an `alive review` page
    #[arg(long, value_name = "FILE", conflicts_with_all = ["review", "note", "by", "recording", "reject"])]
    pub from: Option<PathBuf>,
    /// The reviewer's name [default: your login name]
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    /// Decide only for this recording [default: all that are waiting]
    #[arg(long, value_name = "NAME")]
    pub recording: Option<String>,
    /// Reject the review, which stops the build
    #[arg(long)]
    pub reject: bool,
}

#[derive(Args)]
pub struct Compare {
    /// The releases to compare: `me r1 r2`, `me@r1 me@r2`, two checkpoint folders, or just `me` (its current and previous releases)
    #[arg(required = true, num_args = 1..=3, value_name = "WHAT")]
    pub what: Vec<String>,
    /// Where to write the image (.png) [default: in the creator's cache]
    #[arg(short, long)]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Perform {
    /// A creator's name, CREATOR@RELEASE, or a checkpoint folder
    #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
    pub who: PathBuf,
    /// The speech: an audio file, a video, or a folder of them
    #[arg(required_unless_present = "clips")]
    pub sound: Option<PathBuf>,
    /// Lip-sync this subset of the creator's clips instead of audio, with the video's timing and head pose
    #[arg(long, value_name = "PART", conflicts_with_all = ["sound", "fps", "all_speech", "curves", "format", "beside", "height", "timecode_base", "colour_tints", "life", "scene", "face", "seed", "trace"])]
    #[arg(value_parser = one_of([Subset::Train, Subset::Val, Subset::Test], Subset::name))]
    pub clips: Option<Subset>,
    /// With --clips, use only this recording
    #[arg(long, value_name = "NAME", conflicts_with = "sound")]
    pub recording: Option<String>,
    /// Put the performance on this rig or avatar instead of the creator's own
    #[arg(long, value_name = "FILE", conflicts_with = "clips")]
    pub rig: Option<PathBuf>,
    #[command(flatten)]
    pub export: ExportArguments,
    #[command(flatten)]
    pub driver: DriverArguments,
}

#[derive(Args)]
pub struct Lipsync {
    /// The speech: an audio file, a video, or a folder of them
    pub sound: PathBuf,
    /// A MetaHuman's .dna, or a glTF or VRM avatar [default: the built-in head]
    #[arg(long, value_name = "FILE")]
    pub rig: Option<PathBuf>,
    /// A model from `alive base train` [default: the one that ships with alive]
    #[arg(long, value_name = "FILE")]
    pub base: Option<PathBuf>,
    /// The speech encoder: whisper, its folder, or spectral, which needs no download [default: the base's]
    #[arg(long, value_name = "NAME_OR_FOLDER", value_parser = parse_encoder)]
    pub driver: Option<Model>,
    #[command(flatten)]
    pub export: ExportArguments,
}

#[derive(Args)]
pub struct Stream {
    #[command(flatten)]
    pub face: FaceArguments,
    /// The sample rate of the mono 16-bit little-endian samples on stdin [default: their WAV header's]
    #[arg(long, value_name = "HZ")]
    pub rate: Option<PcmRate>,
    /// The frame rate [default: 30, or 60 with --to]
    #[arg(long)]
    pub fps: Option<FrameRate>,
    /// How much later sound a frame waits for [default: 120, or what the model needs]
    #[arg(long, value_name = "N")]
    pub lookahead_ms: Option<LookAhead>,
    /// Move only the mouth, without blinks, gaze and head movement
    #[arg(long, conflicts_with_all = ["scene", "face", "seed"])]
    pub no_life: bool,
    /// Send in real time to livelink://HOST:PORT or vmc://HOST:PORT; repeat it for more [default: print JSON lines]
    #[arg(long, value_name = "TARGET")]
    pub to: Vec<Target>,
    #[command(flatten)]
    pub life_arguments: LifeArguments,
}

#[derive(Args)]
pub struct Studio {
    #[command(flatten)]
    pub face: FaceArguments,
    /// The port to listen on; 0 picks a free one [default: 7347, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Do not open a browser
    #[arg(long)]
    pub no_open: bool,
    /// Let pages from this origin, such as http://localhost:8000, use the service with the token; repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<PageOrigin>,
}

/// A live face: a creator's, or the base model on any rig.
#[derive(Args)]
pub struct FaceArguments {
    /// A creator's name, CREATOR@RELEASE, or a checkpoint folder [default: the base model]
    #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
    pub who: Option<PathBuf>,
    /// A MetaHuman's .dna, or a glTF or VRM avatar [default: the creator's rig, or the built-in head]
    #[arg(long, value_name = "FILE")]
    pub rig: Option<PathBuf>,
    /// A model from `alive base train` [default: the one that ships with alive]
    #[arg(long, value_name = "FILE", conflicts_with = "who")]
    pub base: Option<PathBuf>,
    /// The speech encoder's folder. For the base model also whisper, or spectral, which needs no download
    #[arg(long, value_name = "NAME_OR_FOLDER", value_parser = parse_encoder)]
    pub driver: Option<Model>,
    /// Run the driver's ONNX graphs with this ONNX Runtime library
    #[arg(long, value_name = "LIBRARY", requires = "who")]
    pub onnxruntime: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum BaseCommand {
    /// Train a base model from videos of many people
    Train(TrainBase),
}

#[derive(Args)]
pub struct TrainBase {
    /// The videos. Each sub-folder, and each video outside one, counts as one person
    pub folder: PathBuf,
    /// Where to write the model (.safetensors)
    #[arg(short, long, value_name = "MODEL")]
    pub out: PathBuf,
    /// The speech encoder: whisper, wav2vec2, spectral, hf:OWNER/NAME, or a folder
    #[arg(long, default_value = "whisper", value_name = "NAME_OR_FOLDER", value_parser = parse_encoder)]
    pub driver: Model,
    /// How many people to validate on and not train on [default: a sixth, and at most 50]
    #[arg(long, value_name = "PEOPLE")]
    pub hold_out: Option<usize>,
    /// A person whose videos have no lag, by which everyone else's are calibrated
    #[arg(long, value_name = "PERSON")]
    pub in_sync: Option<String>,
    /// The base model that measures each video's lag [default: the one that ships with alive]
    #[arg(long, value_name = "MODEL")]
    pub clock: Option<PathBuf>,
    /// Training steps [default: in proportion to the footage]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    pub steps: Option<u32>,
    /// Where to keep the tracked videos for the next run [default: MODEL's name, ending in .cache]
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// The device to train on
    #[arg(long, default_value = "auto")]
    pub device: Device,
}

#[derive(Args)]
pub struct ExportArguments {
    /// Where to write: .npz, .glb, .csv (Live Link Face), .json (MetaHuman curves), .vizij.json, .html, .mp4, .gif, or a folder
    #[arg(short, long)]
    pub out: PathBuf,
    /// The output format [default: from the extension, or npz for a folder]
    #[arg(long, value_parser = one_of(Format::ALL, Format::name))]
    pub format: Option<Format>,
    /// For video output, add panels that show the source video, the driver's uncorrected output, or both
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = one_of(Panel::ALL, Panel::name))]
    pub beside: Vec<Panel>,
    /// The video's height in pixels [default: 720, and 360 for a GIF]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(64..=2160))]
    pub height: Option<u32>,
    /// The frames per second of a CSV's timecode [default: 60, or 30 for half a second or less]
    #[arg(long, value_name = "BASE")]
    #[arg(value_parser = one_of([TimecodeBase::Thirty, TimecodeBase::Sixty], TimecodeBase::name))]
    pub timecode_base: Option<TimecodeBase>,
    /// Animate changes of colour in a GLB, which Blender 4.2 to 5.1 cannot import
    #[arg(long)]
    pub colour_tints: bool,
    /// Leave the posed vertices out of an .npz
    #[arg(long)]
    pub controls_only: bool,
    /// Add life (idle motion) to an .npz; the other formats have it by default
    #[arg(long)]
    pub life: bool,
    /// Write only the lip sync, without idle motion
    #[arg(long, conflicts_with_all = ["life", "scene", "face", "seed", "trace"])]
    pub no_life: bool,
    /// Also log idle motion's events to this .json file, and plot them in a .png next to it
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub life_arguments: LifeArguments,
    #[command(flatten)]
    pub speech: SpeechArguments,
}

#[derive(Args)]
pub struct Explain {
    /// A creator's name, CREATOR@RELEASE, or a checkpoint folder
    #[arg(value_name = "CREATOR_OR_CHECKPOINT")]
    pub who: PathBuf,
    /// One of the rig's controls, such as jawOpen, or any key (named value) of the control stack
    pub control: String,
    /// The time to explain, from 0 to 3600
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub at: f64,
    /// The speech [default: silence]
    #[arg(long, value_name = "FILE")]
    pub sound: Option<PathBuf>,
    #[command(flatten)]
    pub life_arguments: LifeArguments,
    #[command(flatten)]
    pub speech: SpeechArguments,
    #[command(flatten)]
    pub driver: DriverArguments,
}

#[derive(Args)]
pub struct LifeArguments {
    /// A .toml file of timed stimuli, gaze targets, poses and clips
    #[arg(long, value_name = "FILE")]
    pub scene: Option<PathBuf>,
    /// The control stack [default: creators/CREATOR/face.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub face: Option<PathBuf>,
    /// The random seed for blinks and glances [default: the scene's, or 0]
    #[arg(long, value_name = "NUMBER")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct SpeechArguments {
    /// The frame rate, such as 25 or 30000/1001
    #[arg(long, default_value = "30")]
    pub fps: FrameRate,
    /// Treat all the audio as speech instead of detecting pauses; use it for humming, or a creature's sounds
    #[arg(long)]
    pub all_speech: bool,
}

#[derive(Args)]
pub struct DriverArguments {
    /// This audio's precomputed animation curves, if the model was trained on such curves
    #[arg(long, value_name = "FILE")]
    pub curves: Option<PathBuf>,
    /// The driver's folder, if it has moved since training
    #[arg(long, value_name = "FOLDER")]
    pub driver: Option<PathBuf>,
    /// Run the driver's ONNX graphs with this ONNX Runtime library
    #[arg(long, value_name = "LIBRARY")]
    pub onnxruntime: Option<PathBuf>,
}

pub fn usage_error(reason: &str) -> ! {
    Arguments::command().error(clap::error::ErrorKind::ArgumentConflict, reason).exit()
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [T; N],
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(name_of)).try_map(move |name| {
        choices.into_iter().find(|&c| name_of(c) == name).ok_or("is not one of the choices")
    })
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.ok_or("give seconds from 0 to 3600")
}

fn parse_encoder(text: &str) -> Result<Model, &'static str> {
    match Model::from_name(text) {
        Some(model) if model != Model::Curves => Ok(model),
        None if Path::new(text).exists() => Ok(Model::from_path(text.as_ref())),
        _ => Err("give whisper, spectral, wav2vec2, hf:OWNER/NAME, or a folder that exists"),
    }
}
