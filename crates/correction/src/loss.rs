//! The training loss, on points, through the rig and the extra shapes.

use alive_fit::{MouthShape, Outline, Probe, Region};
use alive_rig::FacePose;
use glam::Vec3;
use serde::{Deserialize, Serialize};

const MM_PER_METRE: f32 = 1000.0;
/// Rounds off the corner that a distance has at zero.
const SOFTENING_MM: f32 = 0.1;
/// The lip gap's weight when the tracked lips are far apart; it is 1 more when they are shut.
const OPEN_GAP_WEIGHT: f32 = 0.3;

/// Weights against the mean distance of all points, which has weight 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LossSettings {
    pub points: usize,
    pub lips: f32,
    pub velocity: f32,
    pub lip_gap: f32,
}

/// What the tracker saw in each frame of a clip.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub points: Vec<Vec<Vec3>>,
    pub mouths: Vec<MouthShape>,
}

/// The one interface between the network and the rig.
pub trait FaceLoss: Sync {
    /// The loss in millimetres, summed over consecutive frames from `first` on, and its gradient
    /// by each frame's controls.
    fn loss(&self, controls: &[Vec<f32>], targets: &Targets, first: usize) -> (f32, Vec<Vec<f32>>);
}

pub struct CpuLoss<'a> {
    probe: &'a Probe,
    settings: LossSettings,
    point_weights: Vec<f32>,
}

impl<'a> CpuLoss<'a> {
    pub fn new(probe: &'a Probe, settings: &LossSettings) -> Self {
        let on_lips = probe.regions.iter().filter(|&&region| region == Region::Lips).count();
        let weight = |&region: &Region| {
            1.0 / probe.regions.len() as f32
                + if region == Region::Lips { settings.lips / on_lips as f32 } else { 0.0 }
        };
        Self {
            probe,
            settings: settings.clone(),
            point_weights: probe.regions.iter().map(weight).collect(),
        }
    }

    /// Penalises the gap both ways: a one-sided term would teach the mouth to sit closed.
    fn lip_gap(&self, points: &[Vec3], tracked: &MouthShape, by_points: &mut [Vec3]) -> f32 {
        let mouth = &self.probe.mouth;
        let gaps = mouth.shape(points).gaps.into_iter().zip(tracked.gaps);
        let at_station = |((own, tracked), station): ((f32, f32), usize)| {
            let tracked = tracked.max(0.0);
            let weight =
                self.settings.lip_gap * (OPEN_GAP_WEIGHT + (-tracked * MM_PER_METRE).exp()) / 3.0;
            let (length, slope) = soft_length(Vec3::Y * (own - tracked));
            for (margin, sign) in [(&mouth.upper, 1.0), (&mouth.lower, -1.0)] {
                for (point, share) in margin[station].terms() {
                    by_points[point] += slope * (sign * share * weight);
                }
            }
            weight * length
        };
        gaps.zip(Outline::GAP_STATIONS).map(at_station).sum()
    }
}

/// The length in millimetres of an offset in metres, and its gradient.
fn soft_length(offset: Vec3) -> (f32, Vec3) {
    let offset = offset * MM_PER_METRE;
    let length = (offset.length_squared() + SOFTENING_MM * SOFTENING_MM).sqrt();
    (length, offset * (MM_PER_METRE / length))
}

impl FaceLoss for CpuLoss<'_> {
    fn loss(&self, controls: &[Vec<f32>], targets: &Targets, first: usize) -> (f32, Vec<Vec<f32>>) {
        let face = &self.probe.face;
        let mut by_controls = controls.to_vec();
        let mut total = 0.0;
        // A frame's gradient is whole once the next has added its velocity term, so two are held.
        let [mut now, mut before] =
            [(); 2].map(|()| (FacePose::default(), vec![Vec3::ZERO; face.rig().rest().len()]));
        for (frame, values) in controls.iter().enumerate() {
            face.forward(values, &mut now.0);
            let (points, wanted) = (now.0.points(), &targets.points[first + frame]);
            now.1.fill(Vec3::ZERO);
            let mut loss = self.lip_gap(points, &targets.mouths[first + frame], &mut now.1);
            for (point, &weight) in self.point_weights.iter().enumerate() {
                let miss = points[point] - wanted[point];
                let (length, slope) = soft_length(miss);
                loss += weight * length;
                now.1[point] += slope * weight;
                if frame > 0 {
                    let last_miss =
                        before.0.points()[point] - targets.points[first + frame - 1][point];
                    let ((length, slope), weight) =
                        (soft_length(miss - last_miss), weight * self.settings.velocity);
                    loss += weight * length;
                    now.1[point] += slope * weight;
                    before.1[point] -= slope * weight;
                }
            }
            total += loss;
            if frame > 0 {
                face.backward(&mut before.0, &before.1, &mut by_controls[frame - 1]);
            }
            std::mem::swap(&mut now, &mut before);
        }
        if let Some(last) = by_controls.last_mut() {
            face.backward(&mut before.0, &before.1, last);
        }
        (total, by_controls)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_face::{LOSS, lips, targets};

    #[test]
    fn the_gradient_matches_finite_differences() {
        let probe = lips();
        let loss = CpuLoss::new(&probe, &LOSS);
        let targets = targets(&probe, &[0.9, 0.02, 0.5, 0.3]);
        let controls = vec![vec![0.3, 0.4, 0.1], vec![0.7, 0.1, 0.2], vec![0.1, 0.8, 0.6]];
        let (_, gradient) = loss.loss(&controls, &targets, 1);
        for (frame, control) in (0..3).flat_map(|frame| (0..3).map(move |control| (frame, control)))
        {
            let moved = |step: f32| {
                let mut controls = controls.clone();
                controls[frame][control] += step;
                loss.loss(&controls, &targets, 1).0
            };
            let expected = (moved(2e-3) - moved(-2e-3)) / 4e-3;
            assert!(
                (gradient[frame][control] - expected).abs() < 0.02,
                "{gradient:?} for {expected}"
            );
        }
    }

    #[test]
    fn crossed_lips_cost_as_much_as_lips_left_open() {
        let probe = lips();
        let shut = targets(&probe, &[0.0]);
        let cost = |lip_gap: f32, jaw: f32| {
            CpuLoss::new(&probe, &LossSettings { lip_gap, ..LOSS })
                .loss(&[vec![jaw, 0.0, 0.0]], &shut, 0)
                .0
        };
        let [open, crossed] = [0.2, -0.2].map(|jaw| cost(1.0, jaw) - cost(0.0, jaw));
        assert!(open > 2.0 && (open - crossed).abs() < 1e-3, "{open} {crossed}");
    }
}
