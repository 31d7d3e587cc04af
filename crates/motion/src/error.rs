use std::path::PathBuf;

use alive_files::Name;

pub type Result<T, E = MotionError> = std::result::Result<T, E>;

/// Each message names the file, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum MotionError {
    #[error(
        "{}: the sound lasts {audio_seconds:.1} s, but the tracks run to {tracks_seconds:.1} s. \
         Give the recording's whole soundtrack, and check `fps`", path.display()
    )]
    ShortAudio { path: PathBuf, audio_seconds: f64, tracks_seconds: f64 },
    #[error(
        "{}: is silent, or holds only steady noise. Name the file with the speech as `sound`",
        path.display()
    )]
    Silent { path: PathBuf },
    #[error(
        "{}: no speech was found during any training clip. Check that each recording's sound is from \
         the same take as its tracks, and that no music drowns it", path.display()
    )]
    NoSpeechInClips { path: PathBuf },
    #[error("{}: has no validation clips to rank settings by. Add a minute of footage", path.display())]
    NoValidation { path: PathBuf },
    #[error("{}: holds no file with a video extension. Give a folder of videos", path.display())]
    NoVideos { path: PathBuf },
    #[error("{}: none of its videos can be trained on, for the reasons above. Add other videos", path.display())]
    NoUsableVideos { path: PathBuf },
    #[error("{}: has usable videos of {people} people, so {held_out} cannot be held out. Lower --hold-out", path.display())]
    TooFewPeople { path: PathBuf, people: usize, held_out: usize },
    #[error("{}: has no usable video of {name:?}. Give --in-sync the name of one of its sub-folders or videos", path.display())]
    NoSuchPerson { path: PathBuf, name: String },
    #[error("{}: is not a base model, and would be lost. Choose another name", path.display())]
    NotABase { path: PathBuf },
    #[error("{}: is a face model already, so it needs no base. Give --driver a Whisper or wav2vec 2.0 encoder, or `spectral`", path.display())]
    NotAnEncoder { path: PathBuf },
    #[error("{}: training did not converge. Check that the videos show people speaking", path.display())]
    BaseDiverged { path: PathBuf },
    #[error("--try {text:?}: {cause}")]
    Trial { text: String, cause: String },
    #[error("{}: has no recording named {name:?}. Name one of its recordings", path.display())]
    NoSuchRecording { path: PathBuf, name: String },
    #[error("{}: the {review} review is not signed. See `alive status {creator}`", path.display())]
    Unsigned { path: PathBuf, review: String, creator: Name },
    #[error(
        "{}: the {review} review was rejected ({note:?}). {remedy}, or sign it off again",
        path.display()
    )]
    Rejected { path: PathBuf, review: String, note: String, remedy: &'static str },
    #[error("{}: excludes no matching held-out clips, so there is nothing to sign", path.display())]
    NothingExcluded { path: PathBuf },
    #[error(
        "{}: holds fewer than two releases. Compare them once `alive promote {creator}` has made another",
        path.display()
    )]
    OneRelease { path: PathBuf, creator: Name },
    #[error("{}: is a model of {creator}, and the other is of {other}. Name two models of the same creator", path.display())]
    CreatorMismatch { path: PathBuf, creator: Name, other: Name },
    #[error(
        "{}: none of its clips was held out from both models.{reasons} Put back a recording that both \
         were built from", path.display()
    )]
    NoSharedClips { path: PathBuf, reasons: String },
    #[error(
        "{}: has {found} points a frame, but {model} was built from tracks of {expected}. Name the \
         tracks that it was built from", path.display()
    )]
    TrackerMismatch { path: PathBuf, found: usize, model: String, expected: usize },
    #[error(
        "{}: is not the file of `{recording}` that the model was built from, so the measured lag no longer applies. \
         Put that file back, or pick other recordings with --recording", path.display()
    )]
    AudioChanged { path: PathBuf, recording: Name },
    #[error(
        "{}: no longer has the recording `{name}`, whose sound is needed. Put it back, or pick other \
         recordings with --recording", path.display()
    )]
    MissingRecording { path: PathBuf, name: Name },
    #[error(
        "{}: has no {subset} clips in a recording named {recording:?}. Name another, or leave out --recording",
        path.display()
    )]
    NoSuchClips { path: PathBuf, subset: &'static str, recording: String },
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
        "{}: was made by {driver}, but the recording `{first}` by {other}. If you supply curves, use the \
         same names and format for every recording. Otherwise delete build/cache/driver", path.display()
    )]
    MixedDrivers { path: PathBuf, driver: String, first: Name, other: String },
    #[error("{}: has no tracked stretch of at least half a second. Check `fps`, and that the face was tracked", path.display())]
    NothingTracked { path: PathBuf },
    #[error("{}: the {review:?} review changed after this page was made. Reopen it and look again", path.display())]
    StalePage { path: PathBuf, review: String },
    #[error(
        "{}: the {review:?} review has a decision that this page did not show. Reopen it and look again",
        path.display()
    )]
    UnseenDecision { path: PathBuf, review: String },
    #[error(
        "{}: this model is not fit to release. {} Improve it, or give `alive promote` the flag --anyway",
        path.display(), objections.join(" ")
    )]
    Unfit { path: PathBuf, objections: Vec<String> },
    #[error(
        "{}: belongs to this folder's own creator, and not to that checkpoint. Give another --root, and then \
         perform with --face", path.display()
    )]
    NotItsStack { path: PathBuf },
    #[error("{}: is about {creator}. Name that creator", path.display())]
    RecordCreatorMismatch { path: PathBuf, creator: Name },
    #[error("{}: lacks a decision, a note or a name. Say who looked, and what they saw", path.display())]
    EmptyRecord { path: PathBuf },
    #[error("{}: is a picture that alive did not draw, and would be lost. Choose another name", path.display())]
    NotASheet { path: PathBuf },
    #[error("{}: its texture {link:?} is missing or is no image, so a release would lack it. Put it back", path.display())]
    MissingTexture { path: PathBuf, link: String },
    #[error(transparent)]
    File(#[from] alive_files::FileError),
    #[error(transparent)]
    Project(#[from] alive_project::ProjectError),
    #[error(transparent)]
    Release(#[from] alive_release::ReleaseError),
    #[error(transparent)]
    Train(#[from] alive_train::TrainError),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
    #[error(transparent)]
    Driver(#[from] alive_speech::drivers::DriverError),
    #[error(transparent)]
    Footage(#[from] alive_footage::FootageError),
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Picture(#[from] alive_render::RenderError),
    #[error(transparent)]
    Rig(#[from] alive_rig::RigError),
    #[error(transparent)]
    Speech(#[from] alive_speech::SpeechError),
    #[error(transparent)]
    Track(#[from] alive_footage::tracking::TrackError),
}
