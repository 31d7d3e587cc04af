//! The steps of the motion stage. Most have an `Inputs` struct, a `run` function, and an
//! `…Output` struct that reads the step's results from the cache.

pub(crate) mod augment;
pub(crate) mod ceiling;
pub(crate) mod driver;
pub(crate) mod identity;
pub(crate) mod inputs;
pub(crate) mod lag;
pub(crate) mod life;
pub(crate) mod likeness;
pub(crate) mod mouth;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod targets;
pub(crate) mod timing;
pub(crate) mod train;
pub(crate) mod work;
pub(crate) mod worst;

use augment::AugmentOutput;
use ceiling::CeilingOutput;
use driver::DriverOutput;
use identity::IdentityOutput;
use inputs::InputsOutput;
use lag::LagOutput;
use runs::TrainOutput;
use targets::TargetsOutput;
use work::Work;
