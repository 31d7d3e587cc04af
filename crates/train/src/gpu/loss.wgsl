// Each thread computes the gradient for one vertex in one frame, and adds its loss to `losses`.

@group(0) @binding(0) var<storage> weights: array<f32>;
@group(0) @binding(1) var<storage> goal: array<f32>;
@group(0) @binding(2) var<storage> points: array<f32>;
@group(0) @binding(3) var<storage, read_write> grad_vertices: array<f32>;
@group(0) @binding(4) var<storage, read_write> losses: array<f32>;

// Takes an offset in metres. Returns its weighted, smoothed length in millimetres in w, and the gradient in xyz.
fn soft_length(offset: vec3<f32>, weight: f32) -> vec4<f32> {
    let size = sqrt(dot(offset, offset) + SOFTENING * SOFTENING);
    return vec4(offset / size, size) * weight * MM_PER_METRE;
}

fn wanted(lane: u32, word: u32) -> f32 {
    return goal[lane * GOAL_FLOATS + word];
}

fn miss(point: u32, lane: u32) -> vec3<f32> {
    let x = point * 3u * WIDTH + lane;
    let word = GOAL_POINTS + (point - GAP_POINTS) * 3u;
    let tracked = vec3(wanted(lane, word), wanted(lane, word + 1u), wanted(lane, word + 2u));
    return vec3(points[x], points[x + WIDTH], points[x + 2u * WIDTH]) - tracked;
}

fn of_gap(point: u32, lane: u32) -> vec4<f32> {
    let gap = point / VERTICES_PER_GAP;
    var height = -wanted(lane, GOAL_GAPS + gap);
    for (var other = gap * VERTICES_PER_GAP; other < (gap + 1u) * VERTICES_PER_GAP; other++) {
        height += weights[other] * points[(other * 3u + 1u) * WIDTH + lane];
    }
    let whole = soft_length(vec3(0.0, height, 0.0), wanted(lane, GOAL_GAP_WEIGHTS + gap));
    return vec4(whole.xyz * weights[point], whole.w / f32(VERTICES_PER_GAP));
}

fn of_scored(point: u32, lane: u32) -> vec4<f32> {
    let now = miss(point, lane);
    var sum = soft_length(now, wanted(lane, GOAL_POSITION));
    if lane > 0u {
        sum += soft_length(now - miss(point, lane - 1u), wanted(lane, GOAL_VELOCITY));
    }
    if lane + 1u < WIDTH {
        let next = soft_length(miss(point, lane + 1u) - now, wanted(lane + 1u, GOAL_VELOCITY));
        sum -= vec4(next.xyz, 0.0);
    }
    return sum * weights[point];
}

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, WIDTH);
    if at.row >= POINTS {
        return;
    }
    var found: vec4<f32>;
    if at.row < GAP_POINTS {
        found = of_gap(at.row, at.lane);
    } else {
        found = of_scored(at.row, at.lane);
    }
    let x = at.row * 3u * WIDTH + at.lane;
    grad_vertices[x] = found.x;
    grad_vertices[x + WIDTH] = found.y;
    grad_vertices[x + 2u * WIDTH] = found.z;
    losses[at.row * WIDTH + at.lane] += found.w;
}
