/// The reason that a rig's face cannot be found. The caller adds the rig's file name.
#[derive(Debug, thiserror::Error)]
pub enum AnatomyError {
    #[error(
        "has no jaw control. Give the one that opens the mouth as `jawOpen` under [mapping] in a profile"
    )]
    NoJawControl,
    #[error(
        "has a mouth that moves, but no opening between its lips can be seen from the front. Check \
         that the lips are not one closed surface, and that `jawOpen` parts them"
    )]
    NoRigLips,
    #[error("its face does not look along +z. Rotate it and export it again")]
    RigFacing,
    #[error(
        "its mouth is about {0:.0} mm wide, which is not life size. Export it in the units that it declares"
    )]
    RigSize(f32),
}
