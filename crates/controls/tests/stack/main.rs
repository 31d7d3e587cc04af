//! Tests of the control stack as a user writes it.

mod clips;
mod mixer;
mod refusals;

use std::path::Path;
use std::sync::LazyLock;

use alive_controls::{EyeRange, Leaves, Mixer, Stack, StackError, StackFile, default_stack};
use alive_rig::{Control, Rig, RigParts};

const EYE_RANGE: EyeRange = EyeRange { inward: 20.0, outward: 40.0, up: 20.0, down: 25.0 };

/// Only the names of a rig's controls matter here.
fn make_rig(names: impl IntoIterator<Item = impl Into<String>>) -> Rig {
    Rig::new(RigParts {
        controls: names.into_iter().map(Control::unit).collect(),
        meshes: vec![alive_rig::MeshPart { name: String::new(), vertices: 1 }],
        positions: vec![Default::default()],
        colours: vec![[0; 3]],
        skin: vec![Vec::new()],
        ..Default::default()
    })
    .unwrap()
}

fn defaults_for(rig: &Rig) -> (Leaves, String) {
    let leaves = Leaves::discover(rig, &["skin".into(), "left eye".into()]);
    let text = default_stack(rig, &leaves, [EYE_RANGE; 2], "").full_text;
    (leaves, text)
}

static ARKIT: LazyLock<(Leaves, String)> =
    LazyLock::new(|| defaults_for(&make_rig(alive_rig::arkit::NAMES)));

fn load_over((leaves, defaults): &(Leaves, String), text: &str) -> Result<Mixer, StackError> {
    let [file, defaults] = [text, defaults].map(|text| toml::from_str::<StackFile>(text).unwrap());
    Mixer::new(Stack::new("me", leaves.clone(), &file.merge_over(defaults)?, Path::new(""))?)
}

fn load(text: &str) -> Mixer {
    load_over(&ARKIT, text).unwrap()
}

fn write(mixer: &mut Mixer, path: &str, value: f32) -> Result<(), StackError> {
    mixer.write(mixer.stack().key(path, "a test")?, value)?;
    mixer.step(0.0);
    Ok(())
}

#[track_caller]
fn assert_value(mixer: &Mixer, path: &str, expected: f32) {
    let actual = mixer.value(mixer.stack().key(path, "a test").unwrap());
    assert!((actual - expected).abs() < 1e-3, "{path} is {actual}, not {expected}");
}
