//! `alive compare`: scores two releases on the same frames.

use std::path::Path;

use alive_files::Name;
use alive_motion::{Comparison, Metrics, SubsetMetrics};
use alive_retarget::Region;
use anyhow::{Result, anyhow};
use serde_json::json;

use crate::arguments::Compare;
use crate::context::Context;
use crate::progress::Progress;
use crate::table::table;

pub fn run(context: &Context, Compare { what, out }: Compare) -> Result<()> {
    let pair = match &what[..] {
        [creator, a, b] => [a, b].map(|release| format!("{creator}@{release}")),
        [a, b] => [a.clone(), b.clone()],
        _ => {
            let name = what[0].parse::<Name>().map_err(|_| {
                anyhow!("{}: is not a creator's name. Name a second release to compare", what[0])
            })?;
            alive_motion::default_pair(&context.root.creator(name))?
        }
    };
    let (progress, paths) = (Progress::default(), pair.each_ref().map(Path::new));
    let (comparison, image) =
        alive_motion::compare(&context.root, paths, out.as_deref(), &|event| progress.show(event))?;
    drop(progress);
    let mut json = json!(comparison);
    json["shortcomings"] = json!([0, 1].map(|side| comparison.shortcomings(side)));
    json["picture"] = image.to_string_lossy().into();
    context.report(format!("{}\nOpen the image: {}", to_text(&comparison), image.display()), json);
    Ok(())
}

fn to_text(comparison: &Comparison) -> String {
    let [a, b] = comparison.releases.each_ref().map(String::as_str);
    let subsets = [("validation", &comparison.validation), ("test", &comparison.test)];
    let tables = subsets.into_iter().filter_map(|(subset, result)| {
        let SubsetMetrics { clips, frames, metrics } = result.as_ref()?;
        let pairs = list_metrics(&metrics[0]).into_iter().zip(list_metrics(&metrics[1]));
        let rows = pairs.filter_map(|((name, decimals, a), (.., b))| {
            let (a, b) = a.zip(b)?;
            let cell = |value: f32| format!("{value:.decimals$}");
            Some([name, cell(a), cell(b), format!("{:+.decimals$}", b - a)])
        });
        let title = format!("{clips} {subset} clips, {frames} frames");
        Some(table(&[&title, a, b, "change"], rows) + "\n")
    });
    let mut notes = comparison.left_out.clone();
    if !comparison.same_rig {
        notes.push("The two rigs differ, so each release is scored on its own vertices and against its own resting face.".into());
    }
    let noise = comparison.seed_noise;
    notes.push(format!("A whole-face difference below {noise:.2} points is within seed noise."));
    notes.push(comparison.verdict());
    String::from_iter(tables) + &notes.join("\n")
}

/// Returns each metric's name, number of decimals and value.
fn list_metrics(Metrics { score, mouth }: &Metrics) -> Vec<(String, usize, Option<f32>)> {
    let regions = Region::ALL.map(|region| (region.name(), score.regions.get(&region).copied()));
    let scores = [("whole face", Some(score.face)), ("movement only", Some(score.movement_only))];
    let percents =
        scores.into_iter().chain(regions).map(|(name, value)| (format!("{name}, %"), 1, value));
    let lips = [
        ("opening r", 3, Some(mouth.opening.r)),
        ("width r", 3, Some(mouth.width.r)),
        ("gap left when shut, mm", 2, mouth.shut_gap_mm),
        ("lips crossed, mm", 2, Some(mouth.crossed_mm)),
    ];
    percents.chain(lips.map(|(name, decimals, value)| (name.into(), decimals, value))).collect()
}
