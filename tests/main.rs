//! End-to-end tests of the binary, on made-up footage. One program, so that it is linked once.

mod bad_input;
mod devices;
mod drivers;
mod formats;
mod held_out;
mod journey;
mod memory;
mod pauses;
mod release;
mod rigs;
mod studio;
mod sweep;
