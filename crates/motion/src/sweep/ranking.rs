//! Ranks trials, and tells real differences from seed noise.

use serde::Serialize;

use crate::steps::runs::{Run, Runs};
use crate::sweep::changes::Changes;

#[derive(Clone, Debug, Serialize)]
pub struct Sweep {
    #[serde(rename = "luck")]
    pub seed_noise: SeedNoise,
    /// The best trial comes first.
    pub trials: Vec<Trial>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct SeedNoise {
    /// The standard deviation of a run's score between seeds, pooled over all trials.
    pub between_seeds: f32,
    /// The smallest difference in score between two trials that is significant at the 95% level.
    pub points: f32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The changes, in the syntax of `--try`. They are empty for the unchanged profile.
    pub settings: String,
    /// How the trial compares with the unchanged profile.
    pub standing: Standing,
    #[serde(flatten)]
    pub metrics: Option<TrialMetrics>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Profile,
    Better,
    #[serde(rename = "within_luck")]
    WithinNoise,
    Worse,
    Diverged,
}

/// Each metric is a mean over the seeds, on the validation clips.
#[derive(Clone, Debug, Serialize)]
pub struct TrialMetrics {
    /// The mean of `clean` and `augmented`.
    pub score: f32,
    pub clean: f32,
    #[serde(rename = "altered")]
    pub augmented: Option<f32>,
    pub opening_r: f32,
    pub shut_gap_mm: Option<f32>,
    /// The score of each seed.
    pub seeds: Vec<f32>,
}

impl TrialMetrics {
    fn from_runs(Runs { runs, .. }: &Runs) -> Self {
        let count = runs.len() as f32;
        let mean = |metric: fn(&Run) -> f32| runs.iter().map(metric).sum::<f32>() / count;
        let mean_if_known = |metric: fn(&Run) -> Option<f32>| {
            Some(runs.iter().map(metric).sum::<Option<f32>>()? / count)
        };
        let score =
            |run: &Run| (run.validation.face + run.augmented.unwrap_or(run.validation.face)) / 2.0;
        Self {
            score: mean(score),
            clean: mean(|run| run.validation.face),
            augmented: mean_if_known(|run| run.augmented),
            opening_r: mean(|run| run.mouth.opening.r),
            shut_gap_mm: mean_if_known(|run| run.mouth.shut_gap_mm),
            seeds: runs.iter().map(score).collect(),
        }
    }
}

impl Sweep {
    /// The unchanged profile's runs must come first.
    pub(super) fn new(results: Vec<(Changes, Option<Runs>)>) -> Self {
        let metrics = |(changes, runs): (Changes, Option<Runs>)| {
            (changes.to_string(), runs.as_ref().map(TrialMetrics::from_runs))
        };
        Self::ranked(results.into_iter().map(metrics).collect())
    }

    fn ranked(results: Vec<(String, Option<TrialMetrics>)>) -> Self {
        let trained = Vec::from_iter(results.iter().filter_map(|(_, metrics)| metrics.as_ref()));
        let (noise, baseline) = (SeedNoise::from_trials(&trained), trained[0].score);
        let trial = |(settings, metrics): (String, Option<TrialMetrics>)| {
            let standing = match metrics.as_ref().map(|metrics| metrics.score - baseline) {
                _ if settings.is_empty() => Standing::Profile,
                Some(gain) if gain > noise.points => Standing::Better,
                Some(gain) if gain < -noise.points => Standing::Worse,
                Some(_) => Standing::WithinNoise,
                None => Standing::Diverged,
            };
            Trial { settings, standing, metrics }
        };
        let mut trials = Vec::from_iter(results.into_iter().map(trial));
        let score =
            |trial: &Trial| trial.metrics.as_ref().map_or(f32::MIN, |metrics| metrics.score);
        trials.sort_by(|a, b| score(b).total_cmp(&score(a)));
        Self { seed_noise: noise, trials }
    }
}

impl SeedNoise {
    /// Finds the least significant difference. Variance is pooled because each trial has few seeds.
    fn from_trials(trials: &[&TrialMetrics]) -> Self {
        let squares = trials
            .iter()
            .flat_map(|trial| trial.seeds.iter().map(|score| (score - trial.score).powi(2)));
        let degrees: usize = trials.iter().map(|trial| trial.seeds.len() - 1).sum();
        let between_seeds = (squares.sum::<f32>() / degrees as f32).sqrt();
        let min_seeds = trials.iter().map(|trial| trial.seeds.len()).min().unwrap_or(2);
        let points = student_t(degrees) * between_seeds * (2.0 / min_seeds as f32).sqrt();
        Self { between_seeds, points }
    }
}

/// Approximates the two-sided 95% critical value of Student's t, to within 1%.
fn student_t(degrees: usize) -> f32 {
    match degrees {
        ..=1 => 12.71,
        2 => 4.30,
        _ => 1.96 + 2.37 / degrees as f32 + 3.8 / (degrees as f32).powi(2),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn students_t_matches_its_table() {
        for (degrees, expected) in [(3, 3.182), (4, 2.776), (7, 2.365), (30, 2.042)] {
            assert!((student_t(degrees) / expected - 1.0).abs() < 0.01, "{degrees}");
        }
    }

    #[test]
    fn only_a_difference_beyond_seed_noise_counts() {
        let trial = |name: &str, score: f32| {
            let seeds = vec![score - 0.1, score + 0.1];
            let metrics = TrialMetrics {
                score,
                clean: score,
                augmented: None,
                opening_r: 0.9,
                shut_gap_mm: None,
                seeds,
            };
            (name.to_owned(), score.is_finite().then_some(metrics))
        };
        let results = [("", 40.0), ("a", 39.5), ("b", f32::NAN), ("c", 40.3), ("d", 40.5)];
        let Sweep { seed_noise: noise, trials } =
            Sweep::ranked(results.map(|(name, score)| trial(name, score)).into());
        assert!((noise.points - 2.776 * 0.1414).abs() < 0.005, "{noise:?}");
        use Standing::*;
        assert_eq!(
            Vec::from_iter(trials.iter().map(|trial| (trial.settings.as_str(), trial.standing))),
            [("d", Better), ("c", WithinNoise), ("", Profile), ("a", Worse), ("b", Diverged)]
        );
    }
}
