use alive_footage::FootageError;

/// The inputs cannot be fitted together. The caller adds the name of the file at fault.
#[derive(Debug, thiserror::Error)]
pub enum FitError {
    #[error(
        "its clips have {0} points, and no triangles are known for that layout. Add `faces = \
         \"faces.npy\"` to the profile, or a `faces` array to the clips"
    )]
    NoFaces(usize),
    #[error(
        "no mouth that opens and shuts was found in the tracks. Check that they show someone \
         talking, and that `faces` holds this tracker's triangles"
    )]
    NoTrackedLips,
    #[error(
        "its triangles face inwards, so its axes may be left-handed, which would mirror the person. \
         Add axes = \"left-handed\" or axes = \"right-handed\" to the profile"
    )]
    UnknownAxes,
    #[error(
        "the tracked face does not line up with the rig: it covers only {0:.0}% of the rig's face. \
         Check that `faces` holds this tracker's triangles and that the whole face is tracked"
    )]
    NoMatch(f32),
    #[error(
        "has only {seconds:.1} s of footage to train on. Add footage; 15 s of speech is enough"
    )]
    TooLittleFootage { seconds: f64 },
    #[error("its mesh is too degenerate to carry extra shapes. Remove loose and zero-area faces")]
    Degenerate,
    #[error(transparent)]
    Footage(#[from] FootageError),
}
