// Updates one weight in each thread, as `Update::apply` does.

@group(0) @binding(1) var<storage> gradient: array<f32>;
@group(0) @binding(2) var<storage> parts: array<f32>;
@group(0) @binding(3) var<storage, read_write> weights: array<f32>;
@group(0) @binding(4) var<storage, read_write> means: array<f32>;
@group(0) @binding(5) var<storage, read_write> squares: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = group_number(group) * GROUP_THREADS + thread;
    if index >= WEIGHTS {
        return;
    }
    var total = 0.0;
    for (var part = 0u; part < PARTS; part++) {
        total += parts[part];
    }
    let clipped = gradient[index] / max(sqrt(total) / MAX_GRADIENT_NORM, 1.0);
    means[index] = BETA_1 * means[index] + (1.0 - BETA_1) * clipped;
    squares[index] = BETA_2 * squares[index] + (1.0 - BETA_2) * clipped * clipped;
    weights[index] = weights[index] * step.shrink - step.size * means[index] / (sqrt(squares[index]) + step.epsilon);
}
