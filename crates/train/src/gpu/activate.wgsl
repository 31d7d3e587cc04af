// Adds a block's update, with dropout, to its input. `linear` is overwritten with the update's slope.

@group(0) @binding(1) var<storage> block: Block;
@group(0) @binding(2) var<storage> input: array<f32>;
@group(0) @binding(3) var<storage, read_write> linear: array<f32>;
@group(0) @binding(4) var<storage, read_write> output: array<f32>;

fn dropout(index: u32) -> f32 {
    var hash = step.key + block.key_offset + index;
    hash = (hash ^ (hash >> 16u)) * 0x7feb352du;
    hash = (hash ^ (hash >> 15u)) * 0x846ca68bu;
    return select(DROPOUT_SCALE, 0.0, hash < DROPOUT_THRESHOLD);
}

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, COLUMNS);
    if at.row >= ROWS {
        return;
    }
    let index = at.row * COLUMNS + at.lane;
    let value = linear[index];
    // The limit keeps the exponential finite.
    let gate = 1.0 / (1.0 + exp(min(-value, 80.0)));
    let kept = gate * dropout(index);
    output[index] = input[min(at.row + block.dilation, ROWS - 1u) * COLUMNS + at.lane] + value * kept;
    linear[index] = kept * (1.0 + value * (1.0 - gate));
}
