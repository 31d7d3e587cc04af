// Backpropagates one level of joints, after all deeper ones. `skinning` holds the gradient of each joint's
// skinning transform, and is overwritten with its contribution to its parent's world transform gradient.

@group(0) @binding(4) var<storage, read_write> by_driven: array<f32>;
// This holds the start and end of the level's range of joints.
@group(0) @binding(5) var<storage> level: array<u32>;

fn by_joint(joint: u32, lane: u32) -> Affine {
    let at = joint * 12u * WIDTH + lane;
    let x = skinning_vector(at);
    let y = skinning_vector(at + 3u * WIDTH);
    return Affine(x, y, skinning_vector(at + 6u * WIDTH), skinning_vector(at + 9u * WIDTH));
}

fn world_axis(joint: u32, axis: u32, lane: u32) -> vec3<f32> {
    let at = (joint * 9u + axis * 3u) * WIDTH + lane;
    return vec3(world[at], world[at + WIDTH], world[at + 2u * WIDTH]);
}

// Returns the gradient with respect to `left`, given the one with respect to `left * right`.
fn by_left_factor(by_product: Affine, right: Affine) -> Affine {
    let by_axes = by_product * transpose(right);
    return Affine(by_axes[0], by_axes[1], by_axes[2], by_product[3]);
}

fn set_channels(joint: u32, first: u32, lane: u32, value: vec3<f32>) {
    by_driven[channel_at(joint, first, lane)] = value.x;
    by_driven[channel_at(joint, first + 1u, lane)] = value.y;
    by_driven[channel_at(joint, first + 2u, lane)] = value.z;
}

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, WIDTH);
    let joint = level[0] + at.row;
    if joint >= level[1] {
        return;
    }
    var by_world = by_left_factor(by_joint(joint, at.lane), unbinding(joint));
    let end = table[joint * JOINT_WORDS + 2u];
    for (var child = table[joint * JOINT_WORDS + 1u]; child < end; child++) {
        by_world += by_joint(table[child], at.lane);
    }
    let own = local(joint, at.lane);
    set_skinning(joint, at.lane, by_left_factor(by_world, own.transform));

    let above = parent_of(joint);
    let x = world_axis(above, 0u, at.lane);
    let parent = mat3x3(x, world_axis(above, 1u, at.lane), world_axis(above, 2u, at.lane));
    let by = transpose(parent) * by_world;
    let m = own.transform;
    let torque = cross(m[0], by[0]) + cross(m[1], by[1]) + cross(m[2], by[2]);
    let u = own.unscaled;
    set_channels(joint, 0u, at.lane, by[3]);
    set_channels(joint, 3u, at.lane, torque * own.axes);
    set_channels(joint, 6u, at.lane, vec3(dot(u[0], by[0]), dot(u[1], by[1]), dot(u[2], by[2])));
}
