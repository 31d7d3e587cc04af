//! Channels to one, noticing when that loses the sound.

/// Unrelated channels keep all of their share of the power, and opposed ones next to none.
const MIN_KEPT_SHARE: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Mixer {
    mixed_power: f64,
    /// What the mix would have if the channels were unrelated.
    unrelated_power: f64,
}

impl Mixer {
    pub fn mix(&mut self, interleaved: &[f32], channels: usize, mono: &mut Vec<f32>) {
        let power = |samples: &[f32]| f64::from(samples.iter().map(|s| s * s).sum::<f32>());
        mono.clear();
        mono.extend(interleaved.chunks(channels).map(|c| c.iter().sum::<f32>() / channels as f32));
        self.mixed_power += power(mono);
        self.unrelated_power += power(interleaved) / channels.pow(2) as f64;
    }

    pub fn cancels(&self) -> bool {
        self.mixed_power < MIN_KEPT_SHARE * self.unrelated_power
    }
}
