// For each joint, `table` holds its parent, the start and end of its list of children, a row of
// `outputs` for each of 9 channels, its rest transform (12 words) and its inverse bind transform (12).
// A transform is three axes and a translation.

@group(0) @binding(0) var<storage> table: array<u32>;
@group(0) @binding(1) var<storage> outputs: array<f32>;
@group(0) @binding(2) var<storage, read_write> world: array<f32>;
@group(0) @binding(3) var<storage, read_write> skinning: array<f32>;

const JOINT_WORDS = 36u;
alias Affine = mat4x3<f32>;

fn parent_of(joint: u32) -> u32 {
    return table[joint * JOINT_WORDS];
}

fn channel_at(joint: u32, channel: u32, lane: u32) -> u32 {
    return table[joint * JOINT_WORDS + 3u + channel] * WIDTH + lane;
}

fn change(joint: u32, first: u32, lane: u32) -> vec3<f32> {
    let x = outputs[channel_at(joint, first, lane)];
    let y = outputs[channel_at(joint, first + 1u, lane)];
    return vec3(x, y, outputs[channel_at(joint, first + 2u, lane)]);
}

fn fixed_vector(joint: u32, word: u32) -> vec3<f32> {
    let at = joint * JOINT_WORDS + word;
    return bitcast<vec3<f32>>(vec3(table[at], table[at + 1u], table[at + 2u]));
}

fn unbinding(joint: u32) -> Affine {
    let x = fixed_vector(joint, 24u);
    return Affine(x, fixed_vector(joint, 27u), fixed_vector(joint, 30u), fixed_vector(joint, 33u));
}

fn linear(a: Affine) -> mat3x3<f32> {
    return mat3x3(a[0], a[1], a[2]);
}

fn times(a: Affine, b: Affine) -> Affine {
    let turn = linear(a);
    return Affine(turn * b[0], turn * b[1], turn * b[2], turn * b[3] + a[3]);
}

fn skinning_vector(at: u32) -> vec3<f32> {
    return vec3(skinning[at], skinning[at + WIDTH], skinning[at + 2u * WIDTH]);
}

fn set_skinning(joint: u32, lane: u32, value: Affine) {
    var columns = value;
    for (var entry = 0u; entry < 12u; entry++) {
        skinning[(joint * 12u + entry) * WIDTH + lane] = columns[entry / 3u][entry % 3u];
    }
}

struct Local {
    transform: Affine,
    unscaled: mat3x3<f32>,
    // The three Euler angles rotate about these axes.
    axes: mat3x3<f32>,
}

fn local(joint: u32, lane: u32) -> Local {
    let s = sin(change(joint, 3u, lane));
    let c = cos(change(joint, 3u, lane));
    let rest = mat3x3(fixed_vector(joint, 12u), fixed_vector(joint, 15u), fixed_vector(joint, 18u));
    let z = mat3x3(rest[0] * c.z + rest[1] * s.z, rest[1] * c.z - rest[0] * s.z, rest[2]);
    let y = mat3x3(z[0] * c.y - z[2] * s.y, z[1], z[2] * c.y + z[0] * s.y);
    let x = mat3x3(y[0], y[1] * c.x + y[2] * s.x, y[2] * c.x - y[1] * s.x);
    let scale = 1.0 + change(joint, 6u, lane);
    let shift = fixed_vector(joint, 21u) + change(joint, 0u, lane);
    let transform = Affine(x[0] * scale.x, x[1] * scale.y, x[2] * scale.z, shift);
    return Local(transform, x, mat3x3(y[0], z[1], rest[2]));
}
