// Computes each joint's world transform. Each thread walks up to the root, so no level waits for another.

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = place(group, thread, WIDTH);
    if at.row >= JOINTS {
        return;
    }
    var placed = local(at.row, at.lane).transform;
    for (var above = parent_of(at.row); above != 0u; above = parent_of(above)) {
        placed = times(local(above, at.lane).transform, placed);
    }
    for (var entry = 0u; entry < 9u; entry++) {
        world[(at.row * 9u + entry) * WIDTH + at.lane] = placed[entry / 3u][entry % 3u];
    }
    set_skinning(at.row, at.lane, times(placed, unbinding(at.row)));
}
