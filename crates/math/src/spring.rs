use std::ops::{Add, Div, Mul};

/// Returns a damped spring's velocity after one implicit Euler step, which is always stable.
///
/// For an angular frequency ω, `pull` is ω times the offset to the target, and `phase_step` is ω
/// times the time step. A `damping` of 1 is critical.
pub fn next_velocity<T>(velocity: T, pull: T, phase_step: f32, damping: f32) -> T
where
    T: Add<Output = T> + Mul<f32, Output = T> + Div<f32, Output = T>,
{
    (velocity + pull * phase_step) / (1.0 + 2.0 * damping * phase_step + phase_step * phase_step)
}
