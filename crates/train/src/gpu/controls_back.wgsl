// Each thread sums the gradient of one residual over the frames that read it, as `Head::backpropagate` does.

@group(0) @binding(4) var<storage> by_controls: array<f32>;
@group(0) @binding(5) var<storage, read_write> by_residuals: array<f32>;
@group(0) @binding(6) var<storage, read_write> losses: array<f32>;

fn first_frame_that_reads(row: u32) -> u32 {
    var low = 0u;
    var high = step.frames;
    while low < high {
        let middle = (low + high) / 2u;
        if row_of(middle) + 1u < row {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, OUTPUTS);
    if at.row >= ROWS {
        return;
    }
    let limit = limits[at.lane];
    var sum = 0.0;
    for (var frame = first_frame_that_reads(at.row); frame < step.frames && row_of(frame) <= at.row; frame++) {
        let value = unclamped(frame, at.lane);
        let control = clamp(value, limit.y, limit.z);
        let shortfall = max(table[frame * RECORD + 3u] - control, 0.0);
        let lift = shortfall * limit.w * step.per_frame;
        let pull = control * EFFORT * step.per_frame;
        if row_of(frame) == at.row {
            losses[at.row * OUTPUTS + at.lane] += shortfall * lift + control * pull;
        }
        let gradient = by_controls[frame * OUTPUTS + at.lane] + 2.0 * (pull - lift);
        let excess = value - control;
        let inward = select(gradient, 0.0, excess * gradient < 0.0);
        let weight = table[frame * RECORD + 1u + at.row - row_of(frame)];
        sum += weight * limit.x * (inward + 2.0 * OUT_OF_RANGE_PENALTY * step.per_frame * excess);
    }
    by_residuals[at.row * COLUMNS + at.lane] = sum;
}
