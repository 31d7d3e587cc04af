//! Finds the mix of shapes, with no negative weight, that comes nearest to a wanted one.

const SWEEPS: usize = 3000;
const SETTLED: f32 = 1e-5;

/// A shape that a mix may use. Using it at a weight `w` costs `toll × w + strain × w²`.
pub struct Ingredient {
    pub shape: Vec<f32>,
    pub toll: f32,
    pub strain: f32,
    pub max: f32,
}

pub struct Mixer {
    ingredients: Vec<Ingredient>,
    products: Vec<Vec<f32>>,
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Mixer {
    pub fn new(ingredients: Vec<Ingredient>) -> Self {
        let row = |a: &Ingredient| ingredients.iter().map(|b| dot(&a.shape, &b.shape)).collect();
        Self { products: ingredients.iter().map(row).collect(), ingredients }
    }

    /// Returns the weights, and the share of the wanted shape's square that they reproduce.
    pub fn solve(&self, wanted: &[f32]) -> (Vec<f32>, f32) {
        self.solve_among(wanted, &Vec::from_iter(0..self.ingredients.len()))
    }

    /// Starts from `chosen`, and adds the most useful shape while that reproduces `min_gain` more.
    /// A mix of few shapes stays near to what their maker drew.
    pub fn solve_sparsely(
        &self,
        wanted: &[f32],
        mut chosen: Vec<usize>,
        min_gain: f32,
    ) -> (Vec<f32>, f32) {
        let mut best = self.solve_among(wanted, &chosen);
        loop {
            let others = (0..self.ingredients.len()).filter(|n| !chosen.contains(n));
            let trials =
                others.map(|n| (n, self.solve_among(wanted, &[&chosen[..], &[n]].concat())));
            match trials.max_by(|a, b| a.1.1.total_cmp(&b.1.1)) {
                Some((n, trial)) if trial.1 > best.1 + min_gain => {
                    best = trial;
                    chosen.push(n);
                }
                _ => return best,
            }
        }
    }

    fn solve_among(&self, wanted: &[f32], chosen: &[usize]) -> (Vec<f32>, f32) {
        let mut aims = vec![0.0; self.ingredients.len()];
        chosen.iter().for_each(|&n| aims[n] = dot(&self.ingredients[n].shape, wanted));
        let (mut weights, mut lacking) = (vec![0.0; aims.len()], aims.clone());
        for _ in 0..SWEEPS {
            let mut largest = 0.0f32;
            for &n in chosen {
                let Ingredient { toll, strain, max, .. } = &self.ingredients[n];
                let square = self.products[n][n];
                let best =
                    (lacking[n] + square * weights[n] - toll / 2.0) / (square + strain + 1e-12);
                let change = best.clamp(0.0, *max) - weights[n];
                if change != 0.0 {
                    weights[n] += change;
                    lacking
                        .iter_mut()
                        .zip(&self.products[n])
                        .for_each(|(lack, product)| *lack -= change * product);
                    largest = largest.max(change.abs());
                }
            }
            if largest < SETTLED {
                break;
            }
        }
        let reproduced =
            (dot(&weights, &aims) + dot(&weights, &lacking)) / dot(wanted, wanted).max(1e-12);
        (weights, reproduced)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_exact_where_they_can_be_and_never_negative() {
        let shapes = [[1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        let mixer = Mixer::new(
            shapes
                .map(|shape| Ingredient { shape: shape.into(), toll: 0.0, strain: 0.0, max: 1.0 })
                .into(),
        );
        let (weights, reproduced) = mixer.solve(&[0.8, 0.6, -1.0]);
        assert!(
            weights.iter().zip([0.2, 0.6, 0.0]).all(|(a, b)| (a - b).abs() < 1e-3),
            "{weights:?}"
        );
        assert!((reproduced - 0.5).abs() < 1e-3);
    }
}
