// Backpropagates from a block's taps and its output to its input. `by_x` is the gradient with respect to `x`.

@group(0) @binding(0) var<storage> block: Block;
@group(0) @binding(1) var<storage> taps: array<f32>;
@group(0) @binding(2) var<storage> inverse_rms: array<f32>;
@group(0) @binding(3) var<storage> by_taps: array<f32>;
@group(0) @binding(4) var<storage> by_output: array<f32>;
@group(0) @binding(5) var<storage, read_write> by_input: array<f32>;

fn by_normalised(row: u32, column: u32) -> f32 {
    var sum = 0.0;
    for (var tap = 0u; tap < TAPS && tap * block.dilation <= row; tap++) {
        sum += by_taps[((row - tap * block.dilation) * TAPS + tap) * COLUMNS + column];
    }
    return sum;
}

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, ROW_THREADS);
    let end = select(0u, COLUMNS, at.row < ROWS);
    let first = at.row * TAPS * COLUMNS;
    var product = 0.0;
    for (var column = at.lane; column < end; column += ROW_THREADS) {
        product += taps[first + column] * by_normalised(at.row, column);
    }
    let along = row_sum(thread, product) / f32(CHANNELS);
    for (var column = at.lane; column < end; column += ROW_THREADS) {
        var sum = inverse_rms[at.row] * (by_normalised(at.row, column) - taps[first + column] * along);
        if at.row >= block.dilation {
            sum += by_output[(at.row - block.dilation) * COLUMNS + column];
        }
        by_input[at.row * COLUMNS + column] = sum;
    }
}
