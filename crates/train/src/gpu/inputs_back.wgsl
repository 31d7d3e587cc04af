// Backpropagates from the inputs to the controls. `by_x` is the gradient with respect to `x`.

@group(0) @binding(3) var<storage> by_inputs: array<f32>;
@group(0) @binding(4) var<storage, read_write> by_controls: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, WIDTH);
    let signed_frame = goal[at.lane * GOAL_FLOATS + GOAL_FRAME];
    if at.row >= CONTROLS || signed_frame < 0.0 {
        return;
    }
    let frame = u32(signed_frame);
    let value = control_in(frame, at.row);
    let uses = TERMS * TERM_WORDS + 2u * at.row;
    var sum = by_inputs[at.row * WIDTH + at.lane];
    for (var pair = table[uses]; pair < table[uses + 1u]; pair += 2u) {
        let term = table[pair];
        let others = term_product(term, frame, table[pair + 1u]);
        if held(term, value) == value && others * value < term_number(term, 5u) {
            sum += others * by_inputs[(CONTROLS + term) * WIDTH + at.lane];
        }
    }
    by_controls[frame * CONTROLS + at.row] += sum;
}
