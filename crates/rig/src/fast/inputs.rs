//! Controls to the inputs of a [`crate::FlatFace`], and the gradient back.

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, Wide};
use crate::Term;

/// Fills the inputs that follow the controls.
#[inline(always)]
pub(super) fn derive<S: Simd>(simd: S, terms: &[Term], inputs: &mut [Lanes]) {
    let (controls, derived) = inputs.split_at_mut(inputs.len() - terms.len());
    for (term, input) in terms.iter().zip(derived) {
        let mut value = Wide::splat(simd, term.gain);
        for &control in &term.controls {
            value *= controls[control as usize].get(simd).clamp(term.low, term.high);
        }
        input.set(value.min(term.cap));
    }
}

/// Adds the gradient by the terms to that by the controls.
#[inline(always)]
pub(super) fn backward<S: Simd>(
    simd: S,
    terms: &[Term],
    inputs: &[Lanes],
    by_inputs: &mut [Lanes],
) {
    let (zero, controls) = (Wide::splat(simd, 0.0), inputs.len() - terms.len());
    for (input, term) in (controls..).zip(terms) {
        let below_cap = inputs[input].get(simd).simd_lt(term.cap);
        let slope = below_cap.select(by_inputs[input].get(simd) * term.gain, zero);
        for (factor, &control) in term.controls.iter().enumerate() {
            let mut share = slope;
            for (other, &control) in term.controls.iter().enumerate() {
                let value = inputs[control as usize].get(simd);
                let held = value.clamp(term.low, term.high);
                share = if other == factor {
                    held.simd_eq(value).select(share, zero)
                } else {
                    share * held
                };
            }
            by_inputs[control as usize].increase(share);
        }
    }
}
