//! The steps of the motion stage. Each file has a step's inputs, its work, and a reader of its results.

pub(crate) mod augment;
pub(crate) mod ceiling;
pub(crate) mod driver;
pub(crate) mod identity;
pub(crate) mod inputs;
pub(crate) mod lag;
pub(crate) mod life;
pub(crate) mod mouth;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod targets;
pub(crate) mod timing;
pub(crate) mod train;
pub(crate) mod work;
pub(crate) mod worst;
