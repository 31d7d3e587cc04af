use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use alive_fit::FitError;

use crate::Name;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message names the file, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}. {}", path.display(), io_remedy(cause))]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: {cause}", path.display())]
    Profile { path: PathBuf, cause: String },
    #[error("{}: does not exist. Make it with `alive new {creator}`, or give the right --root", path.display())]
    NoProfile { path: PathBuf, creator: Name },
    #[error("{}: already exists. Edit it, or choose another name", path.display())]
    ProfileExists { path: PathBuf },
    #[error("{}: names no recording yet. Fill in a [[recording]] block", path.display())]
    NoRecordings { path: PathBuf },
    #[error("{}: does not exist. Correct `{key}` in {}", path.display(), profile.display())]
    MissingInput { path: PathBuf, key: &'static str, profile: PathBuf },
    #[error("{}: {cause}", path.display())]
    Fit { path: PathBuf, cause: FitError },
    #[error(
        "{}: the sound lasts {sound_seconds:.1} s, but the tracks run to {tracks_seconds:.1} s. \
         Give the recording's whole soundtrack, and check `fps`", path.display()
    )]
    ShortSound { path: PathBuf, sound_seconds: f64, tracks_seconds: f64 },
    #[error(
        "{}: is silent, or holds only steady noise. Name the file with the speech as `sound`",
        path.display()
    )]
    Silent { path: PathBuf },
    #[error(
        "{}: no speech is heard during any training clip. Check that each recording's sound is from \
         the same take as its tracks, and that no music drowns it", path.display()
    )]
    NoSpeechInClips { path: PathBuf },
    #[error("--try {written:?}: {cause}")]
    Trial { written: String, cause: String },
    #[error("{}: another alive command is working on this creator. Wait for it to end", path.display())]
    Locked { path: PathBuf },
    #[error("{}: is damaged ({cause}). Correct it, or restore it from a copy", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{}: has format version {found}, and this alive reads up to {known}. Update alive",
        path.display()
    )]
    TooNew { path: PathBuf, found: u64, known: u64 },
    #[error("{}: `{job}` is {state}. Run `alive build {creator}` first", path.display())]
    NotBuilt { path: PathBuf, job: String, state: crate::JobState, creator: Name },
    #[error("{}: has no recording named {name:?}. Name one that it has", path.display())]
    NoSuchRecording { path: PathBuf, name: String },
    #[error("{}: the {review} review is not signed. See `alive status {creator}`", path.display())]
    Unsigned { path: PathBuf, review: String, creator: Name },
    #[error(
        "{}: the {review} review was rejected ({note:?}). {remedy}, or sign it off again",
        path.display()
    )]
    Rejected { path: PathBuf, review: String, note: String, remedy: &'static str },
    #[error("{}: leaves out no such held-out clips, so there is nothing to sign", path.display())]
    NothingExcluded { path: PathBuf },
    #[error("{}: holds no release. See `alive status {creator}`", path.display())]
    NoRelease { path: PathBuf, creator: Name },
    #[error("{}: has no release {name:?}. Name one of: {known}", path.display())]
    NoSuchRelease { path: PathBuf, name: String, known: String },
    #[error(
        "{}: holds fewer than two releases. Compare them once `alive promote {creator}` has made another",
        path.display()
    )]
    OneRelease { path: PathBuf, creator: Name },
    #[error("{}: is a model of {own}, and the other is of {other}. Name two of one creator", path.display())]
    OtherCreator { path: PathBuf, own: Name, other: Name },
    #[error(
        "{}: none of its clips was held out from both models.{why} Put back a recording that both \
         were built from", path.display()
    )]
    NothingShared { path: PathBuf, why: String },
    #[error(
        "{}: has {found} points a frame, but {model} was built from tracks of {expected}. Name the \
         tracks that it was built from", path.display()
    )]
    OtherTracker { path: PathBuf, found: usize, model: String, expected: usize },
    #[error(
        "{}: is a release of format 1, which does not record its clips, their lags or where its lips are. Build and \
         promote the creator again", path.display()
    )]
    ReleaseWithoutFootage { path: PathBuf },
    #[error(
        "{}: is not the file of `{recording}` that the model was built from, so its lag does not hold. \
         Put that file back, or pick other recordings with --recording", path.display()
    )]
    OtherSound { path: PathBuf, recording: Name },
    #[error(
        "{}: no longer has the recording `{name}`, whose sound is needed. Put it back, or pick other \
         recordings with --recording", path.display()
    )]
    RecordingGone { path: PathBuf, name: Name },
    #[error(
        "{}: has no {part} clips in a recording named {recording:?}. Name another, or leave out --recording",
        path.display()
    )]
    NoSuchClips { path: PathBuf, part: &'static str, recording: String },
    #[error("{flag} is empty. Say {what}")]
    EmptyText { flag: &'static str, what: &'static str },
    #[error(
        "{}: the run {run:?} did not win on validation; {winner:?} did. Promote that one",
        path.display()
    )]
    NotTheWinner { path: PathBuf, run: String, winner: String },
    #[error(
        "{}: training gave no finite validation score. Lower train.learning_rate",
        path.display()
    )]
    Diverged { path: PathBuf },
    #[error(
        "{}: is neither a creator nor a checkpoint. Give a creator's name, NAME@RELEASE, or a folder \
         that holds `motion` and `rig`", path.display()
    )]
    NoCheckpoint { path: PathBuf },
    #[error(
        "{}: this part of the checkpoint {fault}. Copy the whole checkpoint again; its parts only \
         work together", path.display()
    )]
    BrokenPart { path: PathBuf, fault: &'static str },
    #[error(
        "{}: gives the driver {found}, but the model was trained with {trained}. Use the very files \
         that it was trained with, or build the creator again", path.display()
    )]
    OtherDriver { path: PathBuf, found: String, trained: String },
    #[error(
        "{}: does not exist, and the model was trained with the driver {driver} from there. Give that \
         driver's folder with --driver", path.display()
    )]
    DriverGone { path: PathBuf, driver: String },
    #[error(
        "{}: comes from another driver ({own}) than the recording `{first}` does ({other}). Give every \
         recording curves of the same names and format; for a model, delete build/cache/driver", path.display()
    )]
    MixedDrivers { path: PathBuf, own: String, first: Name, other: String },
    #[error(
        "{}: holds {found}, which is not what the model was trained with (missing: {missing}; extra: \
         {extra}). Export them in the same format, with the same curves", path.display()
    )]
    OtherCurves { path: PathBuf, found: String, missing: String, extra: String },
    #[error("{}: holds other arrays than a performance, and would be lost. Choose another name", path.display())]
    NotAPerformance { path: PathBuf },
    #[error("{}: {cause}", path.display())]
    Dna { path: PathBuf, cause: alive_rig_import::dna::DnaError },
    #[error(
        "{}: is nothing that alive can inspect. Give a rig (.dna, .glb), tracks (.npz), a sound or video, \
         curves, a speech model's folder or a checkpoint", path.display()
    )]
    Unrecognised { path: PathBuf },
    #[error("{}: alive cannot write this format. End the name with .{extension}", path.display())]
    UnknownFormat { path: PathBuf, extension: &'static str },
    #[error("{}: has no run of frames that lasts half a second. Check `fps`, and that the face was tracked", path.display())]
    NothingTracked { path: PathBuf },
    #[error("{}: is an input, or lies in a folder that the profile names, and would be lost. Choose another name", path.display())]
    OverInput { path: PathBuf },
    #[error("{}: would be written under the same name as {}. Rename one of them", path.display(), other.display())]
    SameOutput { path: PathBuf, other: PathBuf },
    #[error("{}: holds no file that is named as a sound or a video. Name the folder that does", path.display())]
    NoSounds { path: PathBuf },
    #[error("{}: a GIF cannot show more than {} frames a second. Lower --fps", path.display(), alive_media::MAX_GIF_FPS)]
    FastGif { path: PathBuf },
    #[error(
        "{}: can hold {minutes:.0} minutes of this rig at this rate. Cut the sound into parts, or for \
         a rig with joints, give --format glb-morphs", path.display()
    )]
    LongGlb { path: PathBuf, minutes: f64 },
    #[error("{}: has its last frame at {seconds:.2} s. Give an earlier --at", path.display())]
    AfterTheEnd { path: PathBuf, seconds: f64 },
    #[error("{}: showed the {review:?} review as it no longer is, so it cannot sign it. Open the review anew, and look again", path.display())]
    StalePage { path: PathBuf, review: String },
    #[error("{}: is about {own}. Name that creator", path.display())]
    OthersRecord { path: PathBuf, own: Name },
    #[error("{}: lacks a decision, a note or a name. Say who looked, and what they saw", path.display())]
    EmptyRecord { path: PathBuf },
    #[error("{}: lasts more than the {minutes} minutes that a page can hold. Cut it into parts, or write a .glb", path.display())]
    LongPage { path: PathBuf, minutes: f64 },
    #[error(transparent)]
    Character(#[from] alive_animation::character::CharacterError),
    #[error(transparent)]
    Stack(#[from] alive_controls::StackError),
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Track(#[from] alive_footage::tracking::TrackError),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
    #[error(transparent)]
    Correction(#[from] alive_train::TrainError),
    #[error(transparent)]
    Driver(#[from] alive_speech::drivers::DriverError),
    #[error(transparent)]
    Footage(#[from] alive_footage::FootageError),
    #[error(transparent)]
    Picture(#[from] alive_render::PictureError),
    #[error(transparent)]
    Rig(#[from] alive_rig::RigError),
    #[error(transparent)]
    Speech(#[from] alive_speech::SpeechError),
}

fn io_remedy(cause: &std::io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "Free some disk space, such as with `alive clean`, and run the command again"
        }
        _ => "Check the path, its permissions and the free disk space",
    }
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// Blames `path`, unless the cause already names a file.
    pub(crate) fn fit(path: &Path) -> impl Fn(FitError) -> Self {
        move |cause| match cause {
            FitError::Footage(cause) => Self::Footage(cause),
            cause => Self::Fit { path: path.into(), cause },
        }
    }

    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
