// The forward pass adds the skinned vertices to `points`. In the backward pass, `points` holds their
// gradient, and the other two buffers are overwritten with their gradients.

@group(0) @binding(0) var<storage, read_write> unskinned: array<f32>;
@group(0) @binding(1) var<storage, read_write> blended: array<f32>;
@group(0) @binding(2) var<storage, read_write> points: array<f32>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, WIDTH);
    if at.row >= POINTS {
        return;
    }
    let x = at.row * 3u * WIDTH + at.lane;
    let before = vec3(unskinned[x], unskinned[x + WIDTH], unskinned[x + 2u * WIDTH]);
    var by_unskinned = vec3<f32>();
    for (var axis = 0u; axis < 3u; axis++) {
        let first = (at.row * 12u + axis) * WIDTH + at.lane;
        let entries = first + vec4(0u, 3u, 6u, 9u) * WIDTH;
        let row = vec3(blended[entries.x], blended[entries.y], blended[entries.z]);
        if BACKWARD {
            let slope = points[x + axis * WIDTH];
            by_unskinned += row * slope;
            blended[entries.x] = slope * before.x;
            blended[entries.y] = slope * before.y;
            blended[entries.z] = slope * before.z;
            blended[entries.w] = slope;
        } else {
            points[x + axis * WIDTH] += dot(row, before) + blended[entries.w];
        }
    }
    if BACKWARD {
        unskinned[x] = by_unskinned.x;
        unskinned[x + WIDTH] = by_unskinned.y;
        unskinned[x + 2u * WIDTH] = by_unskinned.z;
    }
}
