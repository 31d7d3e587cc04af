//! Faces and performances for a browser, and the pages that show them. It knows nothing of the pipeline.

mod face;
mod pack;
mod pages;
mod player;

pub use face::Camera;
pub use pack::Pack;
pub use pages::{asset, review_page, studio_page};
pub use player::player_page;
