//! Generates the default stack for any rig, as TOML that a user can edit.

use alive_rig::{Rig, arkit};
use serde_json::json;

use crate::{Leaves, STANDARD};

const TEMPLATE: &str = include_str!("../assets/face.toml");
/// Vizij's standard has no muscle key for ARKit controls with these prefixes.
const NOT_MUSCLES: [&str; 7] =
    ["eyeLook", "mouthClose", "mouthRoll", "mouthShrug", "mouthDimple", "mouthLeft", "mouthRight"];
/// A rigid body's pulse lights the materials whose names contain these words.
const LIT_MATERIALS: [&str; 4] = ["eye", "light", "glow", "visor"];

/// The degrees that an eye turns when each of ARKit's four gaze controls is 1.
#[derive(Clone, Copy, Debug)]
pub struct EyeRange {
    pub inward: f32,
    pub outward: f32,
    pub up: f32,
    pub down: f32,
}

pub struct DefaultStack {
    pub full_text: String,
    /// The same text with the rig-specific lines commented out, so that it suits any later rig.
    pub template: String,
}

/// Lists each facial muscle key of Vizij's standard, with the ARKit control that the key drives.
pub fn standard_muscles() -> impl Iterator<Item = (String, &'static str)> {
    let names = arkit::NAMES
        .into_iter()
        .filter(|name| !NOT_MUSCLES.iter().any(|start| name.starts_with(start)));
    names.map(|name| {
        let muscle = name.replace("eyeBlink", "eyeClosed").replace("cheekSquint", "cheekRaise");
        let snake = muscle
            .chars()
            .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()));
        (format!("{STANDARD}face/{}", String::from_iter(snake)), name)
    })
}

/// `eyes` has the left and the right eye's range. `life` is the TOML text of the `[life]` table.
pub fn default_stack(rig: &Rig, leaves: &Leaves, eyes: [EyeRange; 2], life: &str) -> DefaultStack {
    let drives_for = |name: &str| {
        // A MetaHuman's lips close by a fraction of the jaw's opening, so the jaw must be open.
        let baseline = rig.arkit_values(&[("jawOpen", f32::from(name == "mouthClose"))]);
        let jaw = ("jawOpen", f32::from(["mouthClose", "jawOpen"].contains(&name)));
        let values = rig.arkit_values(&[(name, 1.0), jaw][..if name == "jawOpen" { 1 } else { 2 }]);
        let entries = values.into_iter().zip(baseline).zip(&leaves.items);
        Vec::from_iter(
            entries
                .map(|((value, baseline), leaf)| (leaf.channel.clone(), value - baseline))
                .filter(|drive| drive.1 != 0.0),
        )
    };
    // Idle motion supplies the blinks, so the eyelid channels ignore the speech model.
    let lids = [drives_for("eyeBlinkLeft"), drives_for("eyeBlinkRight")].concat();
    let channels = leaves.items.iter().map(|leaf| {
        let extra = match lids.iter().any(|drive| drive.0 == leaf.channel) {
            true => ", speech = 0",
            false if leaf.is_fixed => ", locked = true",
            false => "",
        };
        format!(
            "{} = {{ min = {}, max = {}, default = {}{extra} }}\n",
            json!(leaf.channel),
            leaf.range[0],
            leaf.range[1],
            leaf.resting
        )
    });
    let control = |path: String, range: &str, drives: Vec<(String, f32)>| {
        let entries = Vec::from_iter(
            drives
                .iter()
                .map(|(to, weight)| format!(" {} = {}", json!(to), (weight * 1e5).round() / 1e5)),
        );
        format!("\"{path}\" = {{ {range}drives = {{{} }} }}\n", entries.join(","))
    };
    let arkit = arkit::NAMES.map(|name| control(format!("arkit/{name}"), "", drives_for(name)));
    let muscles = standard_muscles()
        .map(|(path, name)| control(path, "", vec![(format!("arkit/{name}"), 1.0)]));
    let eyes = eyes.into_iter().zip([("Left", 1.0), ("Right", -1.0)]).flat_map(
        |(range, (side, outward))| {
            let yaw = [("Out", outward / range.outward), ("In", -outward / range.inward)];
            [("yaw", yaw), ("pitch", [("Up", 1.0 / range.up), ("Down", -1.0 / range.down)])].map(
                |(axis, directions)| {
                    let drives = directions.map(|(direction, weight)| {
                        (format!("arkit/eyeLook{direction}{side}"), weight)
                    });
                    control(
                        format!("eyes/{}/{axis}", side.to_lowercase()),
                        "min = -90, max = 90, ",
                        drives.into(),
                    )
                },
            )
        },
    );
    let glows = leaves.materials().flat_map(<[_]>::last).map(|leaf| leaf.channel.clone());
    let lights = glows.filter(|path| {
        LIT_MATERIALS
            .iter()
            .any(|word| path.to_lowercase().trim_end_matches("/glow").contains(word))
    });
    let nostrils = leaves
        .items
        .iter()
        .filter(|leaf| leaf.channel.contains("noseNostrilDilate"))
        .map(|leaf| (leaf.channel.clone(), 0.12));
    let chest_rise = [
        ("propsrig/body/translation/y".into(), 0.0016),
        ("propsrig/body/rotation/x".into(), -0.25),
    ];
    let sections = [
        ("life", life.into()),
        ("channels", channels.collect()),
        ("arkit", arkit.concat()),
        ("muscles", muscles.collect()),
        ("eyes", eyes.collect()),
        (
            "chest",
            control(
                "life/breath/chest".into(),
                "max = 10, ",
                chest_rise.into_iter().chain(nostrils).collect(),
            ),
        ),
        ("light", control("life/light".into(), "", lights.map(|path| (path, 0.2)).collect())),
    ];
    let [full_text, template] = ["", "# "].map(|prefix| {
        sections.iter().fold(TEMPLATE.into(), |text: String, (name, section): &(_, String)| {
            let prefix = if ["life", "muscles"].contains(name) { "" } else { prefix };
            text.replacen(
                &format!("# <{name}>\n"),
                &String::from_iter(section.lines().flat_map(|line| [prefix, line, "\n"])),
                1,
            )
        })
    });
    DefaultStack { full_text, template }
}
