// Turns the slope of a block's update into the gradient of its linear layer's output.

@group(0) @binding(0) var<storage> by_output: array<f32>;
@group(0) @binding(1) var<storage, read_write> slopes: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = group_number(group) * GROUP_THREADS + thread;
    if index < ROWS * COLUMNS {
        slopes[index] *= by_output[index];
    }
}
