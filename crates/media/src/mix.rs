//! Mixes channels down to mono, and detects channels that cancel each other.

/// The channels count as cancelling if `mixed_power / uncorrelated_power` is below this.
/// The ratio is near 0 when one channel is an inverted copy of the other.
const MIN_POWER_RATIO: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Mixer {
    mixed_power: f64,
    /// The power that the mix would have if the channels were uncorrelated.
    uncorrelated_power: f64,
}

impl Mixer {
    pub fn mix(&mut self, interleaved: &[f32], channels: usize, mono: &mut Vec<f32>) {
        let power = |samples: &[f32]| f64::from(samples.iter().map(|s| s * s).sum::<f32>());
        mono.clear();
        mono.extend(interleaved.chunks(channels).map(|c| c.iter().sum::<f32>() / channels as f32));
        self.mixed_power += power(mono);
        self.uncorrelated_power += power(interleaved) / channels.pow(2) as f64;
    }

    pub fn cancels(&self) -> bool {
        self.mixed_power < MIN_POWER_RATIO * self.uncorrelated_power
    }
}
