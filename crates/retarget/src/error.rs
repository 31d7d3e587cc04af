/// The reason that a rig's face cannot be found. The caller adds the rig's file name.
#[derive(Debug, thiserror::Error)]
pub enum AnatomyError {
    #[error(
        "has no jaw control. Name the shape that opens the mouth `jawOpen`, as ARKit does, or \
         give its name as `jawOpen` under [mapping] in the profile"
    )]
    NoJawControl,
    #[error(
        "no lips can be seen to part from the front when `jawOpen` is set. Export the rig with \
         +y up and the face looking along +z, and check that the mouth opens"
    )]
    NoRigLips,
    #[error(
        "its face does not look along +z. Rotate it (in Blender, to face -Y) and export it again"
    )]
    RigFacing,
    #[error(
        "its mouth is about {0:.0} mm wide, which is not life size. Export the rig in metres, with \
         its scale applied"
    )]
    RigSize(f32),
}
