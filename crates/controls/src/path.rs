//! Keys are named by paths, such as `life/head/yaw`.

/// The prefix of the keys of Vizij's face standard.
pub const STANDARD: &str = "standard/vizij/";
pub(crate) const CHANNELS: &str = "propsrig/";
pub(crate) const SPEECH: &str = "speech/";
pub(crate) const LIFE: &str = "life/";
pub(crate) const POSES: &str = "poses/";

/// Normalises a path as Vizij does: dots become slashes, and inner white space becomes `_`.
pub fn canonical(path: &str) -> String {
    let parts = path.split(['/', '.']).map(str::trim).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("/").replace(|c: char| c.is_whitespace() || c.is_control(), "_")
}

pub(crate) fn pose_weight_path(pose: &str) -> String {
    canonical(&format!("{POSES}{pose}/weight"))
}
