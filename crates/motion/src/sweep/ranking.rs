//! Ranking trials, and telling a difference from luck.

use serde::Serialize;

use crate::steps::runs::{Run, Runs};
use crate::sweep::changes::Changes;

#[derive(Clone, Debug, Serialize)]
pub struct Sweep {
    pub luck: Luck,
    /// The best first.
    pub trials: Vec<Trial>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Luck {
    /// The standard deviation of a run's score between seeds, pooled over all trials.
    pub between_seeds: f32,
    /// Nineteen times in twenty, two trials that are equally good lie closer than this.
    pub points: f32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// As `--try` takes them. Empty for the profile as it is.
    pub settings: String,
    /// Against the profile as it is.
    pub standing: Standing,
    #[serde(flatten)]
    pub figures: Option<TrialFigures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Profile,
    Better,
    WithinLuck,
    Worse,
    Diverged,
}

/// Means over the seeds, on the validation clips.
#[derive(Clone, Debug, Serialize)]
pub struct TrialFigures {
    /// The mean of `clean` and `altered`.
    pub score: f32,
    pub clean: f32,
    pub altered: Option<f32>,
    pub opening_r: f32,
    pub shut_gap_mm: Option<f32>,
    /// Each seed's own score.
    pub seeds: Vec<f32>,
}

impl TrialFigures {
    fn of(Runs { runs, .. }: &Runs) -> Self {
        let count = runs.len() as f32;
        let mean = |figure: fn(&Run) -> f32| runs.iter().map(figure).sum::<f32>() / count;
        let mean_if_known = |figure: fn(&Run) -> Option<f32>| {
            Some(runs.iter().map(figure).sum::<Option<f32>>()? / count)
        };
        let score =
            |run: &Run| (run.validation.face + run.altered.unwrap_or(run.validation.face)) / 2.0;
        Self {
            score: mean(score),
            clean: mean(|run| run.validation.face),
            altered: mean_if_known(|run| run.altered),
            opening_r: mean(|run| run.mouth.opening.r),
            shut_gap_mm: mean_if_known(|run| run.mouth.shut_gap_mm),
            seeds: runs.iter().map(score).collect(),
        }
    }
}

impl Sweep {
    /// The profile's own runs come first.
    pub(super) fn of(results: Vec<(Changes, Option<Runs>)>) -> Self {
        let figures = |(changes, runs): (Changes, Option<Runs>)| {
            (changes.to_string(), runs.as_ref().map(TrialFigures::of))
        };
        Self::ranked(results.into_iter().map(figures).collect())
    }

    fn ranked(all: Vec<(String, Option<TrialFigures>)>) -> Self {
        let trained = Vec::from_iter(all.iter().filter_map(|(_, figures)| figures.as_ref()));
        let (luck, own) = (Luck::among(&trained), trained[0].score);
        let trial = |(settings, figures): (String, Option<TrialFigures>)| {
            let standing = match figures.as_ref().map(|figures| figures.score - own) {
                _ if settings.is_empty() => Standing::Profile,
                Some(gain) if gain > luck.points => Standing::Better,
                Some(gain) if gain < -luck.points => Standing::Worse,
                Some(_) => Standing::WithinLuck,
                None => Standing::Diverged,
            };
            Trial { settings, standing, figures }
        };
        let mut trials = Vec::from_iter(all.into_iter().map(trial));
        let score =
            |trial: &Trial| trial.figures.as_ref().map_or(f32::MIN, |figures| figures.score);
        trials.sort_by(|a, b| score(b).total_cmp(&score(a)));
        Self { luck, trials }
    }
}

impl Luck {
    /// Student's least significant difference. One trial's two seeds alone would say almost nothing.
    fn among(trials: &[&TrialFigures]) -> Self {
        let squares = trials
            .iter()
            .flat_map(|trial| trial.seeds.iter().map(|score| (score - trial.score).powi(2)));
        let freedom: usize = trials.iter().map(|trial| trial.seeds.len() - 1).sum();
        let between_seeds = (squares.sum::<f32>() / freedom as f32).sqrt();
        let fewest = trials.iter().map(|trial| trial.seeds.len()).min().unwrap_or(2);
        Self {
            between_seeds,
            points: student(freedom) * between_seeds * (2.0 / fewest as f32).sqrt(),
        }
    }
}

/// The two-sided 95% point of Student's t, to within 1%.
fn student(freedom: usize) -> f32 {
    match freedom {
        ..=1 => 12.71,
        2 => 4.30,
        _ => 1.96 + 2.37 / freedom as f32 + 3.8 / (freedom as f32).powi(2),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn students_t_matches_its_table() {
        for (freedom, expected) in [(3, 3.182), (4, 2.776), (7, 2.365), (30, 2.042)] {
            assert!((student(freedom) / expected - 1.0).abs() < 0.01, "{freedom}");
        }
    }

    #[test]
    fn only_a_difference_beyond_the_seeds_scatter_counts() {
        let trial = |name: &str, score: f32| {
            let seeds = vec![score - 0.1, score + 0.1];
            let figures = TrialFigures {
                score,
                clean: score,
                altered: None,
                opening_r: 0.9,
                shut_gap_mm: None,
                seeds,
            };
            (name.to_owned(), score.is_finite().then_some(figures))
        };
        let all = [("", 40.0), ("a", 39.5), ("b", f32::NAN), ("c", 40.3), ("d", 40.5)];
        let Sweep { luck, trials } =
            Sweep::ranked(all.map(|(name, score)| trial(name, score)).into());
        assert!((luck.points - 2.776 * 0.1414).abs() < 0.005, "{luck:?}");
        use Standing::*;
        assert_eq!(
            Vec::from_iter(trials.iter().map(|trial| (trial.settings.as_str(), trial.standing))),
            [("d", Better), ("c", WithinLuck), ("", Profile), ("a", Worse), ("b", Diverged)]
        );
    }
}
