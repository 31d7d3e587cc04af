//! The names of keys.

/// What the keys of Vizij's face standard start with.
pub const STANDARD: &str = "standard/vizij/";
pub(crate) const CHANNELS: &str = "propsrig/";
pub(crate) const SPEECH: &str = "speech/";
pub(crate) const LIFE: &str = "life/";
pub(crate) const POSES: &str = "poses/";

/// As in Vizij, `.` separates like `/`, and a path has no white space.
pub fn canonical(path: &str) -> String {
    let parts = path.split(['/', '.']).map(str::trim).filter(|part| !part.is_empty());
    Vec::from_iter(parts)
        .join("/")
        .replace(|own: char| own.is_whitespace() || own.is_control(), "_")
}

pub(crate) fn weight_of(pose: &str) -> String {
    canonical(&format!("{POSES}{pose}/weight"))
}
