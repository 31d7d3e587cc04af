// Computes each frame's controls from the network's residuals.

@group(0) @binding(4) var<storage, read_write> controls: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, OUTPUTS);
    if at.row < step.frames {
        let limit = limits[at.lane];
        controls[at.row * OUTPUTS + at.lane] = clamp(unclamped(at.row, at.lane), limit.y, limit.z);
    }
}
