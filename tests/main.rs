//! End-to-end tests of the binary, on synthetic footage. They share one target, to link only once.

mod bad_input;
mod browser;
mod chromium;
mod crashes;
mod devices;
mod drivers;
mod exports;
mod faults;
mod formats;
mod hand_off;
mod held_out;
mod journey;
mod life;
mod memory;
mod more_footage;
mod pauses;
mod release;
mod rigs;
mod sandbox;
mod scripting;
mod served;
mod service;
mod sources;
mod sweep;
