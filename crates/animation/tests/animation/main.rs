//! Tests through the public interface: stimuli and speech go in, frames and decisions come out.

mod attention;
mod character;
mod gaze;
mod rhythms;

use alive_animation::life::{
    Decision, EyeLimits, Frame, IdleSimulator, Settings, Stimulus, TICKS_PER_SECOND, from_yaw_pitch,
};
use glam::Vec2;

const LIMITS: EyeLimits = EyeLimits { min: Vec2::new(-28.0, -22.0), max: Vec2::new(28.0, 18.0) };

fn traced(settings: Settings, seed: u64) -> IdleSimulator {
    let mut idle = IdleSimulator::new(settings, LIMITS, seed);
    idle.trace = Some(Vec::new());
    idle
}

/// Turns off random movement, so that only the test's input moves the character.
fn calm_with(settings: Settings) -> IdleSimulator {
    let mut idle = traced(Settings { energy: 0.0, ..settings }, 1);
    idle.has_glances = false;
    idle
}

fn calm() -> IdleSimulator {
    calm_with(Settings::default())
}

fn stimulus(name: &str, yaw: f32, strength: f32) -> Stimulus {
    let position = 2.0 * from_yaw_pitch(Vec2::new(yaw, 0.0));
    Stimulus { name: name.into(), kind: name.into(), position, strength, urgent: false }
}

fn run_with(
    idle: &mut IdleSimulator,
    seconds: f64,
    mut on_tick: impl FnMut(&mut IdleSimulator, f32),
) -> Vec<Frame> {
    let tick = |index| {
        on_tick(idle, (f64::from(index) / TICKS_PER_SECOND) as f32);
        idle.tick()
    };
    (0..(seconds * TICKS_PER_SECOND).round() as u32).map(tick).collect()
}

fn run(idle: &mut IdleSimulator, seconds: f64) -> Vec<Frame> {
    run_with(idle, seconds, |_, _| ())
}

fn decisions<T>(idle: &IdleSimulator, pick: impl Fn(&Decision) -> Option<T>) -> Vec<(f64, T)> {
    let trace = idle.trace.iter().flatten();
    trace.filter_map(|(time, decision)| Some((*time, pick(decision)?))).collect()
}

/// Returns each saccade as `(start, (degrees, seconds, catches_up))`.
fn saccades(idle: &IdleSimulator) -> Vec<(f64, (f32, f32, bool))> {
    decisions(idle, |decision| match *decision {
        Decision::Saccade { degrees, seconds, catches_up } => Some((degrees, seconds, catches_up)),
        _ => None,
    })
}

fn blinks(idle: &IdleSimulator) -> Vec<(f64, &'static str)> {
    decisions(idle, |decision| {
        if let Decision::Blink { reason, .. } = decision { Some(*reason) } else { None }
    })
}

fn yaw(frame: &Frame) -> f32 {
    alive_animation::life::to_yaw_pitch(frame.gaze).x
}
