//! Dropout whose mask is a hash of each value's place, so that every device draws the same one.

#[derive(Clone, Copy)]
pub(crate) struct Dropout {
    /// A value is dropped if its hash is under this.
    pub threshold: u32,
    pub scale: f32,
}

impl Dropout {
    pub fn new(rate: f32) -> Self {
        Self { threshold: (rate * u32::MAX as f32) as u32, scale: (1.0 - rate).recip() }
    }

    /// The multipliers are those of Wellons's "lowbias32". `activate.wgsl` has the same hash.
    #[inline(always)]
    pub fn factor(self, key: u32, index: usize) -> f32 {
        let mut hash = key.wrapping_add(index as u32);
        hash = (hash ^ (hash >> 16)).wrapping_mul(0x7feb_352d);
        hash = (hash ^ (hash >> 15)).wrapping_mul(0x846c_a68b);
        if hash < self.threshold { 0.0 } else { self.scale }
    }
}

/// Adding this to a step's key gives each layer hashes that are far from the others'.
pub(crate) fn layer_offset(layer: usize) -> u32 {
    (layer as u32).wrapping_mul(0x9e37_79b9)
}

#[cfg(test)]
mod tests {
    use alive_math::statistics::{correlation, mean};

    use super::*;

    #[test]
    fn masks_drop_their_share_keep_the_mean_and_are_unrelated() {
        let mask = |key| Vec::from_iter((0..100_000).map(|n| Dropout::new(0.3).factor(key, n)));
        let first = mask(7);
        assert!((mean(first.iter().map(|&factor| f32::from(factor == 0.0))) - 0.3).abs() < 0.005);
        assert!((mean(first.iter().copied()) - 1.0).abs() < 0.01);
        for offset in [1, 128, layer_offset(1)] {
            assert!(correlation(&first, &mask(7 + offset)).abs() < 0.015, "{offset}");
        }
        assert!((0..1000).all(|n| Dropout::new(0.0).factor(7, n) == 1.0));
    }
}
