// Each workgroup sums the squares of a part of the gradient.

@group(0) @binding(0) var<storage> gradient: array<f32>;
@group(0) @binding(1) var<storage, read_write> parts: array<f32>;

var<workgroup> partial: array<f32, GROUP_THREADS>;

@compute @workgroup_size(GROUP_THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var sum = 0.0;
    for (var index = group.x * GROUP_THREADS + thread; index < WEIGHTS; index += PARTS * GROUP_THREADS) {
        sum += gradient[index] * gradient[index];
    }
    partial[thread] = sum;
    workgroupBarrier();
    if thread == 0u {
        for (var other = 1u; other < GROUP_THREADS; other++) {
            sum += partial[other];
        }
        parts[group.x] = sum;
    }
}
