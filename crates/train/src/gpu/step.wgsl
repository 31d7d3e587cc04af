// The numbers that change with each step.
struct Step {
    key: u32,
    frames: u32,
    per_frame: f32,
    shrink: f32,
    size: f32,
    epsilon: f32,
}

@group(0) @binding(0) var<storage> step: Step;
