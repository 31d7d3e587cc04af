//! A small quadratic problem in a box, solved exactly by the active-set method.

use faer::prelude::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2};

/// The `x` from 0 to `most` that minimises `xᵀ matrix x / 2 − pull · x`. A near start makes it quick.
pub(super) fn least_in_box(
    matrix: &Array2<f64>,
    pull: &Array1<f64>,
    most: &[f64],
    mut x: Array1<f64>,
) -> Array1<f64> {
    x.iter_mut().zip(most).for_each(|(value, most)| *value = value.min(*most));
    let mut free = Vec::from_iter((0..x.len()).filter(|&i| 0.0 < x[i] && x[i] < most[i]));
    // Rounding can make it cycle among equally good answers.
    for _ in 0..20 * x.len() {
        let downhill = pull - matrix.dot(&x);
        let among_free = Mat::from_fn(free.len(), free.len(), |a, b| {
            matrix[(free[a], free[b])] * if a == b { 1.0 + 1e-13 } else { 1.0 }
        });
        let Ok(factored) = among_free.llt(Side::Lower) else { break };
        let step = factored.solve(Mat::from_fn(free.len(), 1, |a, _| downhill[free[a]]));
        let wall = |a: usize| if step[(a, 0)] > 0.0 { most[free[a]] } else { 0.0 };
        let room = |a: usize| {
            if step[(a, 0)] == 0.0 { f64::MAX } else { (wall(a) - x[free[a]]) / step[(a, 0)] }
        };
        let stopped = (0..free.len())
            .map(|a| (a, room(a), wall(a)))
            .filter(|stop| stop.1 < 1.0)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        free.iter()
            .enumerate()
            .for_each(|(a, &i)| x[i] += step[(a, 0)] * stopped.map_or(1.0, |stop| stop.1));
        if let Some((a, _, wall)) = stopped {
            x[free.swap_remove(a)] = wall;
            continue;
        }
        let downhill = pull - matrix.dot(&x);
        let inward = |i: usize| downhill[i] * if x[i] > 0.0 { -1.0 } else { 1.0 } / matrix[(i, i)];
        let held =
            (0..x.len()).filter(|&i| most[i] > 0.0 && !free.contains(&i) && inward(i) > 1e-10);
        let Some(released) = held.max_by(|&a, &b| inward(a).total_cmp(&inward(b))) else { break };
        free.push(released);
    }
    x
}
