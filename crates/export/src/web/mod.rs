//! Packs faces and performances for a browser, and builds the pages that show them.

mod face;
mod pack;
mod pages;
mod player;

pub use face::Camera;
pub use pack::Pack;
pub use pages::{asset, is_our_page, review_page, studio_page};
pub use player::player_page;
