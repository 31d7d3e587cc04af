//! Computes the inputs of a [`crate::FlatFace`] from the controls, and their gradient.

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, Wide};
use crate::Term;

/// Evaluates the terms. `inputs` starts with the controls, and ends with one entry per term.
#[inline(always)]
pub(super) fn forward<S: Simd>(simd: S, terms: &[Term], inputs: &mut [Lanes]) {
    let (controls, derived) = inputs.split_at_mut(inputs.len() - terms.len());
    for (term, input) in terms.iter().zip(derived) {
        let mut value = Wide::splat(simd, term.gain);
        for &control in &term.controls {
            value *= controls[control as usize].get(simd).clamp(term.low, term.high);
        }
        input.set(value.min(term.cap));
    }
}

/// Backpropagates from the terms, adding to the controls' gradient.
#[inline(always)]
pub(super) fn backward<S: Simd>(
    simd: S,
    terms: &[Term],
    inputs: &[Lanes],
    grad_inputs: &mut [Lanes],
) {
    let (zero, controls) = (Wide::splat(simd, 0.0), inputs.len() - terms.len());
    for (input, term) in (controls..).zip(terms) {
        let below_cap = inputs[input].get(simd).simd_lt(term.cap);
        let grad_product = below_cap.select(grad_inputs[input].get(simd) * term.gain, zero);
        for (factor, &control) in term.controls.iter().enumerate() {
            let mut grad = grad_product;
            for (other, &control) in term.controls.iter().enumerate() {
                let value = inputs[control as usize].get(simd);
                let clamped = value.clamp(term.low, term.high);
                grad = if other == factor {
                    clamped.simd_eq(value).select(grad, zero)
                } else {
                    grad * clamped
                };
            }
            grad_inputs[control as usize].accumulate(grad);
        }
    }
}
