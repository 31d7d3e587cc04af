pub type Result<T, E = LiveError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error(
        "this model's driver is slow, and needs a look-ahead of at least {min_ms} ms. Ask for that, or for the default"
    )]
    ShortLookAhead { min_ms: usize },
    #[error("the speech model stopped unexpectedly. Start the stream again")]
    WorkerStopped,
    #[error("{target}: cannot be reached ({cause}). Check the host's name and the network")]
    Unreachable { target: String, cause: std::io::Error },
    #[error(transparent)]
    Release(#[from] alive_release::ReleaseError),
    #[error(transparent)]
    Driver(#[from] alive_speech::drivers::DriverError),
}
