// Row `r` of a block's output comes from rows `r`, `r + dilation` and `r + 2 * dilation` of its input.
// A row of `taps` holds those three rows, normalised, side by side.
struct Block {
    dilation: u32,
    key_offset: u32,
}

var<workgroup> partial: array<f32, GROUP_THREADS>;

// Sums a value over the threads that share a row.
fn row_sum(thread: u32, value: f32) -> f32 {
    partial[thread] = value;
    workgroupBarrier();
    var sum = 0.0;
    for (var other = 0u; other < ROW_THREADS; other++) {
        sum += partial[thread / ROW_THREADS * ROW_THREADS + other];
    }
    return sum;
}
