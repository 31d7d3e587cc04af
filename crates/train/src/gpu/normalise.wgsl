// Divides each row by its root mean square, and writes it to the three places where it is a tap.

@group(0) @binding(0) var<storage> block: Block;
@group(0) @binding(1) var<storage> hidden: array<f32>;
@group(0) @binding(2) var<storage, read_write> taps: array<f32>;
@group(0) @binding(3) var<storage, read_write> inverse_rms: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, ROW_THREADS);
    let end = select(0u, COLUMNS, at.row < ROWS);
    var squares = 0.0;
    for (var column = at.lane; column < end; column += ROW_THREADS) {
        let value = hidden[at.row * COLUMNS + column];
        squares += value * value;
    }
    let inverse = inverseSqrt(row_sum(thread, squares) / f32(CHANNELS) + RMS_EPSILON);
    for (var column = at.lane; column < end; column += ROW_THREADS) {
        let value = hidden[at.row * COLUMNS + column] * inverse;
        for (var tap = 0u; tap < TAPS && tap * block.dilation <= at.row; tap++) {
            taps[((at.row - tap * block.dilation) * TAPS + tap) * COLUMNS + column] = value;
        }
        if column == 0u {
            inverse_rms[at.row] = inverse;
        }
    }
}
