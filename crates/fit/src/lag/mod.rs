//! Measures how late a recording's audio is against the tracked mouth.

mod meter;
mod offset;
mod report;
mod sections;
#[cfg(test)]
mod tests;

pub use meter::{LagMeter, LagSettings, OpeningTrace};
pub use offset::Lag;
pub use report::{LagReport, Peak};
pub use sections::Section;
