// `table` has a record for each frame: its row, that row's weight and the next's, the jaw's floor,
// and each output's baseline. `limits` has each output's scale, minimum, maximum and shortfall cost.

@group(0) @binding(1) var<storage> table: array<f32>;
@group(0) @binding(2) var<storage> limits: array<vec4<f32>>;
@group(0) @binding(3) var<storage> residuals: array<f32>;

const RECORD = 4u + OUTPUTS;

fn row_of(frame: u32) -> u32 {
    return u32(table[frame * RECORD]);
}

fn unclamped(frame: u32, output: u32) -> f32 {
    let at = row_of(frame) * COLUMNS + output;
    let record = frame * RECORD;
    let residual = table[record + 1u] * residuals[at] + table[record + 2u] * residuals[at + COLUMNS];
    return table[record + 4u + output] + limits[output].x * residual;
}
