// Multiplies a sparse matrix by a dense one. Each thread sums one part of a row, for four lanes.

struct Entry {
    column: u32,
    value: f32,
}

@group(0) @binding(0) var<storage> starts: array<u32>;
@group(0) @binding(1) var<storage> entries: array<Entry>;
@group(0) @binding(2) var<storage> input: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4<f32>>;

const OUTPUTS_OF_A_GROUP = GROUP_THREADS / PARTS;
var<workgroup> partial: array<vec4<f32>, GROUP_THREADS>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let number = group_number(group) * OUTPUTS_OF_A_GROUP + thread % OUTPUTS_OF_A_GROUP;
    let part = thread / OUTPUTS_OF_A_GROUP;
    let row = number / QUADS;
    var sum = vec4<f32>();
    if row < ROWS {
        let end = starts[row + 1u];
        for (var at = starts[row] + part; at < end; at += PARTS) {
            let entry = entries[at];
            sum += entry.value * input[entry.column * QUADS + number % QUADS];
        }
    }
    if PARTS > 1u {
        partial[thread] = sum;
        workgroupBarrier();
    }
    if part == 0u && row < ROWS {
        for (var other = 1u; other < PARTS; other++) {
            sum += partial[thread + other * OUTPUTS_OF_A_GROUP];
        }
        if ADDS {
            sum += output[number];
        }
        output[number] = sum;
    }
}
