//! Combines lip sync with idle motion and the control stack.

pub mod character;
pub mod life;
