// Multiplies two dense matrices. A workgroup computes one tile, and each thread four of its entries.

struct Matrix {
    start: u32,
    row_stride: u32,
    column_stride: u32,
}

struct Sizes {
    rows: u32,
    columns: u32,
    depth: u32,
    left: Matrix,
    right: Matrix,
    output_start: u32,
    // The left matrix reads as 1 from this row and this column on, which is how a bias is handled.
    ones_row: u32,
    ones_column: u32,
}

@group(0) @binding(0) var<storage> sizes: Sizes;
@group(0) @binding(1) var<storage> left: array<f32>;
@group(0) @binding(2) var<storage> right: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;

const HALF = TILE / 2u;
// The extra column puts the entries of a column in different banks of memory.
var<workgroup> left_tile: array<array<f32, TILE + 1u>, TILE>;
var<workgroup> right_tile: array<array<f32, TILE + 1u>, TILE>;

// Returns the row and column of a tile that a thread loads. Neighbouring threads read neighbouring memory.
fn loaded_by(number: u32, matrix: Matrix) -> vec2<u32> {
    let at = vec2(number / TILE, number % TILE);
    return select(at.yx, at, matrix.column_stride == 1u);
}

fn address(matrix: Matrix, at: vec2<u32>) -> u32 {
    return matrix.start + at.x * matrix.row_stride + at.y * matrix.column_stride;
}

fn left_at(s: Sizes, at: vec2<u32>) -> f32 {
    if at.x >= s.rows || at.y >= s.depth {
        return 0.0;
    } else if at.x >= s.ones_row || at.y >= s.ones_column {
        return 1.0;
    }
    return left[address(s.left, at)];
}

fn right_at(s: Sizes, at: vec2<u32>) -> f32 {
    if at.x >= s.depth {
        return 0.0;
    }
    return right[address(s.right, at)];
}

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let s = sizes;
    let across = s.columns / TILE;
    let corner = vec2(group_number(group) / across, group_number(group) % across) * TILE;
    let own = vec2(thread / HALF, thread % HALF);
    var sums = vec4<f32>();
    for (var first = 0u; first < s.depth; first += TILE) {
        for (var part = 0u; part < TILE * TILE / GROUP_THREADS; part++) {
            let a = loaded_by(part * GROUP_THREADS + thread, s.left);
            left_tile[a.x][a.y] = left_at(s, vec2(corner.x, first) + a);
            let b = loaded_by(part * GROUP_THREADS + thread, s.right);
            right_tile[b.x][b.y] = right_at(s, vec2(first, corner.y) + b);
        }
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) {
            let a = vec2(left_tile[own.x][k], left_tile[own.x + HALF][k]);
            sums += a.xxyy * vec2(right_tile[k][own.y], right_tile[k][own.y + HALF]).xyxy;
        }
        workgroupBarrier();
    }
    for (var entry = 0u; entry < 4u; entry++) {
        let at = corner + own + vec2(entry / 2u, entry % 2u) * HALF;
        if at.x < s.rows {
            output[s.output_start + at.x * s.columns + at.y] = sums[entry];
        }
    }
}
