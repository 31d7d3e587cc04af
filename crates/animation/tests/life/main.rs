//! Each behaviour, seen from outside: stimuli and speech go in, frames and decisions come out.

mod attention;
mod gaze;
mod rhythms;

use alive_animation::life::{
    Decision, EyeLimits, Frame, Life, Settings, Stimulus, TICKS_PER_SECOND, direction_of,
};
use glam::Vec2;

const LIMITS: EyeLimits = EyeLimits { least: Vec2::new(-28.0, -22.0), most: Vec2::new(28.0, 18.0) };

fn living(settings: Settings, seed: u64) -> Life {
    let mut life = Life::new(settings, LIMITS, seed);
    life.trace = Some(Vec::new());
    life
}

/// With no movement of its own, so that only what a test does shows.
fn calm_with(settings: Settings) -> Life {
    let mut life = living(Settings { energy: 0.0, ..settings }, 1);
    life.is_ambient = false;
    life
}

fn calm() -> Life {
    calm_with(Settings::default())
}

fn thing(name: &str, yaw: f32, strength: f32) -> Stimulus {
    let place = 2.0 * direction_of(Vec2::new(yaw, 0.0));
    Stimulus { name: name.into(), kind: name.into(), place, strength, urgent: false }
}

fn run_with(life: &mut Life, seconds: f64, mut direct: impl FnMut(&mut Life, f32)) -> Vec<Frame> {
    let tick = |number| {
        direct(life, (f64::from(number) / TICKS_PER_SECOND) as f32);
        life.tick()
    };
    (0..(seconds * TICKS_PER_SECOND).round() as u32).map(tick).collect()
}

fn run(life: &mut Life, seconds: f64) -> Vec<Frame> {
    run_with(life, seconds, |_, _| ())
}

fn decisions<T>(life: &Life, pick: impl Fn(&Decision) -> Option<T>) -> Vec<(f64, T)> {
    life.trace
        .iter()
        .flatten()
        .filter_map(|(time, decision)| Some((*time, pick(decision)?)))
        .collect()
}

/// Each one's start, with its degrees, its seconds and whether it catches up.
fn saccades(life: &Life) -> Vec<(f64, (f32, f32, bool))> {
    decisions(life, |decision| match *decision {
        Decision::Saccade { degrees, seconds, catches_up } => Some((degrees, seconds, catches_up)),
        _ => None,
    })
}

fn blinks(life: &Life) -> Vec<(f64, &'static str)> {
    decisions(life, |decision| {
        if let Decision::Blink { reason, .. } = decision { Some(*reason) } else { None }
    })
}

fn yaw(frame: &Frame) -> f32 {
    alive_animation::life::angles_of(frame.gaze).x
}
