// Computes the rig's inputs, which are the controls followed by the product terms.

@group(0) @binding(3) var<storage, read_write> inputs: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, WIDTH);
    // A lane with no frame repeats the first, and has no weight in the loss.
    let frame = u32(max(goal[at.lane * GOAL_FLOATS + GOAL_FRAME], 0.0));
    if at.row < CONTROLS {
        inputs[at.row * WIDTH + at.lane] = control_in(frame, at.row);
    } else if at.row < CONTROLS + TERMS {
        let term = at.row - CONTROLS;
        inputs[at.row * WIDTH + at.lane] = min(term_product(term, frame, 0u), term_number(term, 5u));
    }
}
