//! Adjusts the base's curves to one rig, whose shapes part the lips more or less than expected.

use super::model::Base;

/// How a rig's lips respond to the base's curves.
#[derive(Clone, Debug)]
pub struct RigLips {
    /// How far a value of 1 parts the lips, for each of the base's outputs.
    pub gaps_metres: Vec<f32>,
    pub mouth_width_metres: f32,
}

impl RigLips {
    /// Returns the lips of the head that the base was trained on.
    pub(super) fn own(base: &Base) -> Self {
        let gaps_metres = base.card.outputs.iter().map(|output| output.gap_metres).collect();
        Self { gaps_metres, mouth_width_metres: base.card.mouth_width_metres }
    }

    /// Changes one row of outputs so that the rig's lips part as the base means them to.
    pub(super) fn adjust(&self, base: &Base, values: &mut [f32]) {
        let outputs = &base.card.outputs;
        let meant: f32 = outputs.iter().zip(&*values).map(|(o, value)| o.gap_metres * value).sum();
        let wanted = meant.max(0.0) * self.mouth_width_metres / base.card.mouth_width_metres;
        let gaps = || self.gaps_metres.iter().zip(&*values).map(|(gap, value)| gap * value);
        let (parting, excess) =
            (gaps().filter(|&gap| gap > 0.0).sum::<f32>(), gaps().sum::<f32>() - wanted);
        let jaw = outputs.iter().position(|output| output.curves == ["jawOpen"]);
        if excess > 0.0 {
            let parting_values =
                values.iter_mut().zip(&self.gaps_metres).filter(|(_, gap)| **gap > 0.0);
            parting_values.for_each(|(value, _)| *value *= (1.0 - excess / parting).max(0.0));
        } else if let Some(jaw) = jaw.filter(|&jaw| self.gaps_metres[jaw] > 0.0) {
            values[jaw] = (values[jaw] - excess / self.gaps_metres[jaw]).min(1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shipped;

    #[test]
    fn any_rig_gets_the_gap_that_was_meant() {
        let base = Shipped::Spectral.load();
        let own = RigLips::own(&base);
        let gap = |lips: &RigLips, value: f32| {
            let mut values = vec![value; lips.gaps_metres.len()];
            lips.adjust(&base, &mut values);
            assert!(values.iter().all(|value| (0.0..=1.0).contains(value)));
            lips.gaps_metres.iter().zip(values).map(|(gap, value)| gap * value).sum::<f32>()
        };
        assert!(gap(&own, 0.2) > 0.005);
        for strength in [0.6, 1.0, 2.0] {
            let mut other = own.clone();
            other.gaps_metres.iter_mut().for_each(|gap| *gap *= strength);
            other.gaps_metres[3] = -0.004;
            assert!(
                (gap(&other, 0.2) - gap(&own, 0.2)).abs() < 1e-5 && gap(&other, 0.0).abs() < 1e-6
            );
        }
    }
}
