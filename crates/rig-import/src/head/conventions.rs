//! The units, sides and control indices that all parts of the head share.

use alive_rig::arkit::NAMES;

pub const METRES_PER_MM: f32 = 0.001;

/// Each side's suffix in control names, and the sign of x on that side.
pub const SIDES: [(&str, f32); 2] = [("Left", 1.0), ("Right", -1.0)];

/// Panics on an unknown name. The names are hard-coded, and never come from users.
pub fn control_index(name: &str) -> u32 {
    let index = NAMES.iter().position(|known| *known == name);
    index.unwrap_or_else(|| panic!("{name} is not an ARKit control")) as u32
}
