//! Solves a small box-constrained quadratic programme exactly, by the active-set method.

use faer::prelude::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2};

/// Minimises `xᵀ matrix x / 2 − rhs · x`, subject to `0 ≤ x ≤ upper`.
/// The given `x` is the starting guess.
pub(super) fn minimise_in_box(
    matrix: &Array2<f64>,
    rhs: &Array1<f64>,
    upper: &[f64],
    mut x: Array1<f64>,
) -> Array1<f64> {
    x.iter_mut().zip(upper).for_each(|(value, upper)| *value = value.min(*upper));
    let mut free = Vec::from_iter((0..x.len()).filter(|&i| 0.0 < x[i] && x[i] < upper[i]));
    // The loop is bounded, because rounding can make it cycle among equally good solutions.
    for _ in 0..20 * x.len() {
        let descent = rhs - matrix.dot(&x);
        let reduced = Mat::from_fn(free.len(), free.len(), |a, b| {
            matrix[(free[a], free[b])] * if a == b { 1.0 + 1e-13 } else { 1.0 }
        });
        let Ok(cholesky) = reduced.llt(Side::Lower) else { break };
        let step = cholesky.solve(Mat::from_fn(free.len(), 1, |a, _| descent[free[a]]));
        let bound = |a: usize| if step[(a, 0)] > 0.0 { upper[free[a]] } else { 0.0 };
        let max_step = |a: usize| {
            if step[(a, 0)] == 0.0 { f64::MAX } else { (bound(a) - x[free[a]]) / step[(a, 0)] }
        };
        let blocking = (0..free.len())
            .map(|a| (a, max_step(a), bound(a)))
            .filter(|stop| stop.1 < 1.0)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        free.iter()
            .enumerate()
            .for_each(|(a, &i)| x[i] += step[(a, 0)] * blocking.map_or(1.0, |stop| stop.1));
        if let Some((a, _, bound)) = blocking {
            x[free.swap_remove(a)] = bound;
            continue;
        }
        let descent = rhs - matrix.dot(&x);
        let inward = |i: usize| descent[i] * if x[i] > 0.0 { -1.0 } else { 1.0 } / matrix[(i, i)];
        let releasable =
            (0..x.len()).filter(|&i| upper[i] > 0.0 && !free.contains(&i) && inward(i) > 1e-10);
        let Some(i) = releasable.max_by(|&a, &b| inward(a).total_cmp(&inward(b))) else {
            break;
        };
        free.push(i);
    }
    x
}
