//! The pictures that a person reviews.

pub(crate) mod cells;
pub(crate) mod contact;
pub(crate) mod identity;
pub(crate) mod mouth;
pub(crate) mod rig;
pub(crate) mod timing;
