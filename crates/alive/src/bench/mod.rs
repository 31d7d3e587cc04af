//! Benchmarks of the rig's kernel, a whole build, the control stack and the studio.

mod build;
mod client;
mod command;
mod device;
mod film;
mod memory;
mod rig;
mod step;
mod stream;
mod studio;

pub use command::run;
