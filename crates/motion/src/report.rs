//! The HTML report: one file with all that a person needs to decide on promotion.

use alive_files::FileError;
use alive_fit::{Agreement, Subset};
use alive_project::{Plan, Task, format_time, format_time_range};
use alive_render::{Bar, Colour, LineChart, Page, Series, bar_chart};
use alive_retarget::Region;
use alive_train::ValidationPoint;

use crate::Result;
use crate::review::required_reviews;
use crate::steps::ceiling::CeilingOutput;
use crate::steps::driver::DriverOutput;
use crate::steps::identity::IdentityOutput;
use crate::steps::lag::LagOutput;
use crate::steps::mouth::{MOUTH_PICTURE, MouthOutput, Results, SCORES_UNKNOWN, TracePoint};
use crate::steps::runs::TrainOutput;
use crate::steps::timing::TimingOutput;

const CHART_SIZE: (u32, u32) = (900, 260);

pub(crate) fn report_html(plan: &Plan) -> Result<String> {
    let results = MouthOutput(plan).results()?;
    let mut page = Page::new(&format!("{}: motion report", plan.project.creator.name));
    plan.project.profile.description.iter().for_each(|text| page.paragraph(text));
    add_findings(&mut page, plan, &results)?;
    if results.is_held_out {
        add_scores(&mut page, &results)?;
        add_mouth(&mut page, plan, &results)?;
    } else {
        page.warning(SCORES_UNKNOWN);
        page.paragraph("The picture shows clips that the model was trained on.");
    }
    let picture = read(&plan.file(Task::Mouth, MOUTH_PICTURE))?;
    page.image("The tracked face, the model and the driver alone", &picture);
    if plan.project.has_clips_in(Subset::Val) {
        add_training(&mut page, plan)?;
    }
    add_worst_clips(&mut page, &results);
    add_footage(&mut page, plan, &results)?;
    Ok(page.finish())
}

fn read(path: &std::path::Path) -> Result<Vec<u8>> {
    Ok(std::fs::read(path).map_err(FileError::io(path))?)
}

fn add_chart(page: &mut Page, x_label: &str, y_label: &str, series: Vec<Series>) -> Result<()> {
    let chart = LineChart { x_label: x_label.into(), y_label: y_label.into(), series, mark: None };
    page.chart(&chart.svg(CHART_SIZE)?);
    Ok(())
}

fn add_findings(page: &mut Page, plan: &Plan, results: &Results) -> Result<()> {
    page.heading("Relations and findings");
    let mut warnings = results.failed_checks();
    if warnings.is_empty() {
        page.paragraph(
            "No relation is broken: the model beats the average face and the driver, stays under \
             the ceiling with extra shapes, does not mumble, and is in time with the sound.",
        );
    }
    warnings.extend(IdentityOutput(plan).report()?.warnings);
    warnings.extend(TrainOutput(plan).runs()?.warning());
    for (index, recording) in plan.project.recordings.iter().enumerate() {
        let findings = LagOutput(plan).findings(index)?;
        warnings.extend(findings.iter().map(|text| format!("{}: {text}", recording.files.name)));
    }
    for exclusion in plan.project.exclusions() {
        warnings.push(format!("Held-out footage is left out of the scores: {exclusion}."));
    }
    warnings.iter().for_each(|warning| page.warning(warning));
    page.paragraph(&format!(
        "The driver is {}.",
        DriverOutput(plan).info_and_choice()?.0.description
    ));
    let unmapped = TimingOutput(plan).unmapped_curves(0)?;
    if !unmapped.is_empty() {
        let names = unmapped.join(", ");
        page.paragraph(&format!("These driver curves map to no control of the rig: {names}."));
    }
    Ok(())
}

fn add_scores(page: &mut Page, results: &Results) -> Result<()> {
    page.heading("Scores");
    page.paragraph(&format!(
        "The percentage of the tracked movement that is reproduced, over {} test frames and {} points: 0 is the \
         resting face and 100 is exact. The hollow bars are ceilings, with the controls fitted to each frame.",
        results.frames, results.vertices
    ));
    let scores = results.scores.all();
    page.chart(&bar_chart(&scores.map(|(key, name, score)| Bar {
        name: name.into(),
        percent: score.face,
        colour: if key == "model" { Colour::Blue } else { Colour::Grey },
        is_limit: key.starts_with("ceiling"),
    }))?);
    let headings =
        [&["", "whole face", "movement only"][..], &Region::ALL.map(Region::name)].concat();
    page.table(
        &headings,
        scores.map(|(_, name, score)| {
            let regions = Region::ALL.map(|region| score.regions.get(&region).copied());
            let numbers = [Some(score.face), Some(score.movement_only)].into_iter().chain(regions);
            let cells = numbers.map(|n| n.map_or("none".into(), |n| format!("{n:.1}")));
            [name.into()].into_iter().chain(cells).collect()
        }),
    );
    page.paragraph(
        "\"Movement only\" subtracts the mean face from both prediction and target. Sound does not predict blinks or gaze, so the \
         correction leaves the eye controls alone, and the eyes score low.",
    );
    Ok(())
}

fn add_mouth(page: &mut Page, plan: &Plan, results: &Results) -> Result<()> {
    page.heading("Mouth check");
    let mouth = &results.mouth;
    let row = |name: &str, Agreement { r, error_mm, range }| {
        vec![name.into(), format!("{r:.3}"), format!("{error_mm:.2}"), format!("{range:.2}")]
    };
    let headings = ["", "correlation", "mean error, mm", "range against the tracked face"];
    page.table(
        &headings,
        [
            row("opening", mouth.opening),
            row("opening, driver alone", results.driver_mouth.opening),
            row("width", mouth.width),
            row("width, driver alone", results.driver_mouth.width),
        ],
    );
    let gap_note =
        mouth.shut_gap_mm.map_or("The tracked lips never shut in the test clips.".into(), |gap| {
            format!("Where the tracked lips are shut, the model leaves {gap:.2} mm.")
        });
    let depth = mouth.crossed_mm;
    page.paragraph(&format!(
        "{gap_note} Its lips overlap by up to {depth:.2} mm, ignoring the worst 1% of frames."
    ));
    let traces = MouthOutput(plan).traces()?;
    for (measure, y_label) in ["opening, mm", "width, mm"].into_iter().enumerate() {
        let series = [("tracked", Colour::Grey), ("model", Colour::Blue)].map(|(name, colour)| {
            let shape = |p: &TracePoint| if name == "model" { p.predicted } else { p.tracked };
            let points = traces.iter().map(|p| (p.seconds, 1000.0 * shape(p)[measure])).collect();
            Series { name: name.into(), colour, points }
        });
        add_chart(page, "seconds of the test clips", y_label, series.into())?;
    }
    Ok(())
}

fn add_training(page: &mut Page, plan: &Plan) -> Result<()> {
    page.heading("Training");
    let (runs, bounds) = (TrainOutput(plan).runs()?, CeilingOutput(plan).validation_bounds()?);
    page.paragraph(&format!(
        "The runs differ only in their random seed, so the {:.2} points between them are luck. On the validation \
         clips the average face scores {:.1}, the ceiling {:.1}, and the ceiling with extra shapes {:.1}.",
        runs.seed_noise(),
        bounds.average.face,
        bounds.ceiling.face,
        bounds.ceiling_with_shapes.face
    ));
    page.table(
        &["run", "validation", "in other voices and rooms", "opening r", ""],
        runs.runs.iter().map(|run| {
            let verdict = if run.name == runs.winner { "winner" } else { "" };
            vec![
                run.name.clone(),
                format!("{:.2}", run.validation.face),
                run.augmented.map_or("none".into(), |score| format!("{score:.2}")),
                format!("{:.3}", run.mouth.opening.r),
                verdict.into(),
            ]
        }),
    );
    let mut plot = |y_label: &str, value: fn(&ValidationPoint) -> f32| -> Result<()> {
        let series = runs.runs.iter().enumerate().map(|(index, run)| Series {
            name: run.name.clone(),
            colour: Colour::nth(index),
            points: run.history.iter().map(|point| (point.step as f32, value(point))).collect(),
        });
        add_chart(page, "step", y_label, series.collect())
    };
    plot("validation score", |point| point.validation)?;
    plot("training loss, mm", |point| point.loss_mm)
}

fn add_worst_clips(page: &mut Page, results: &Results) {
    page.heading("Worst clips");
    page.paragraph(
        "The clips that stand out most from the others, in standard deviations. Some always do: watch \
         those above about 4. \"Off the sound\" is 0 for a mouth that moves as the sound suggests, and \
         about 1 for an unrelated one. To leave a clip out, add its times to its recording in the \
         profile, as in exclude = [\"1:20-1:45\"]. Leaving out a val or test clip needs a sign-off.",
    );
    let headings = [
        "recording",
        "times",
        "part",
        "what stands out",
        "by",
        "fit, mm",
        "largest jump",
        "off the sound",
    ];
    let rows = results.worst_clips.iter().map(|worst| {
        vec![
            format!("{} {}", worst.recording, worst.clip),
            worst.times.clone(),
            worst.subset.name().into(),
            worst.fault.description().into(),
            format!("{:.1}", worst.z_score),
            format!("{:.2}", worst.metrics.fit_mm),
            format!("{:.1} mm at {}", worst.metrics.jump_mm, format_time(worst.jump_at_seconds)),
            format!("{:.2}", worst.metrics.audio_mismatch),
        ]
    });
    page.table(&headings, rows);
}

fn add_footage(page: &mut Page, plan: &Plan, results: &Results) -> Result<()> {
    page.heading("Footage");
    let project = &plan.project;
    let subsets = [
        ("train", Subset::Train),
        ("validate", Subset::Val),
        ("test", Subset::Test),
        ("dropped, next to a held-out run", Subset::Dropped),
    ];
    let rows = subsets.map(|(name, subset)| {
        let (clips, minutes) = (project.clips_in(subset).len(), project.seconds_in(subset) / 60.0);
        vec![name.into(), clips.to_string(), format!("{minutes:.1}")]
    });
    page.table(&["part", "clips", "minutes"], rows);
    for recording in project.recordings.iter().filter(|recording| !recording.excluded.is_empty()) {
        let ranges = Vec::from_iter(recording.files.exclude.iter().map(format_time_range));
        page.paragraph(&format!("Excluded from {}: {}.", recording.files.name, ranges.join(", ")));
    }
    page.paragraph(
        "A positive lag means that the sound is late. The performed lag, measured on the model's output, should be near 0.",
    );
    let mut lags = Vec::new();
    for (index, recording) in project.recordings.iter().enumerate() {
        let (name, reports) = (&recording.files.name, LagOutput(plan).reports(index)?);
        let signed_ms = |peak: &alive_fit::Peak| format!("{:+}", peak.lag.milliseconds());
        for (report, &start) in reports.iter().zip(&recording.section_starts) {
            lags.push(vec![
                if reports.len() > 1 {
                    format!("{name} from {}", format_time(recording.rate.seconds(start)))
                } else {
                    name.to_string()
                },
                recording.rate.to_string(),
                signed_ms(&report.peak),
                format!("{:.2}", report.peak.r),
                report.peak.width_ms.to_string(),
                report.thirds.each_ref().map(signed_ms).join(", "),
                results.residual_lag.get(name).map_or("none".into(), signed_ms),
            ]);
        }
    }
    let headings = [
        "recording",
        "fps",
        "lag, ms",
        "peak r",
        "peak width, ms",
        "by thirds, ms",
        "performed lag, ms",
    ];
    page.table(&headings, lags);
    for review in required_reviews(plan) {
        if let Some((_, picture)) = review.picture(plan) {
            page.collapsed_image(&format!("Review picture: {}", review.name()), &read(&picture)?);
        }
    }
    Ok(())
}
