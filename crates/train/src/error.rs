#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error(
        "--device gpu: no GPU was found. Install its driver (on Linux, with Vulkan and libvulkan1), or \
         use --device cpu"
    )]
    NoGpu,
    #[error(
        "--device gpu: this build of alive has no GPU support. Run it as `./alive` or install it \
         without --no-default-features, or use --device cpu"
    )]
    NoGpuSupport,
    #[error(
        "{gpu}: {what} needs a buffer of {needed_mb} MB, and this GPU allows {max_mb} MB. Lower \
         loss.points, network.width, train.windows or train.window_rows, or use --device cpu"
    )]
    TooLargeForGpu { gpu: String, what: &'static str, needed_mb: usize, max_mb: usize },
    #[error("the GPU failed ({cause}). Build again with --device cpu, which resumes the runs")]
    GpuFailed { cause: String },
    #[error(transparent)]
    File(#[from] alive_files::FileError),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
}
