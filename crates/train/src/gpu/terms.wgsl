// For each product term, `table` holds the start and end of its factors, then its gain, low, high and cap.
// For each control, it then holds the start and end of its uses, which are pairs of a term and a factor.

@group(0) @binding(0) var<storage> table: array<u32>;
@group(0) @binding(1) var<storage> goal: array<f32>;
@group(0) @binding(2) var<storage> controls: array<f32>;

const TERM_WORDS = 6u;

fn control_in(frame: u32, control: u32) -> f32 {
    return controls[frame * CONTROLS + control];
}

fn term_number(term: u32, word: u32) -> f32 {
    return bitcast<f32>(table[term * TERM_WORDS + word]);
}

fn held(term: u32, value: f32) -> f32 {
    return clamp(value, term_number(term, 3u), term_number(term, 4u));
}

// Returns the product before it is capped, without the factor at `skipped`.
fn term_product(term: u32, frame: u32, skipped: u32) -> f32 {
    var value = term_number(term, 2u);
    for (var at = table[term * TERM_WORDS]; at < table[term * TERM_WORDS + 1u]; at++) {
        if at != skipped {
            value *= held(term, control_in(frame, table[at]));
        }
    }
    return value;
}
