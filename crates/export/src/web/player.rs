//! A performance with its sound, as one page.

use glam::Vec3;
use serde_json::json;

use crate::Performance;
use crate::web::Pack;
use crate::web::pages::one_file;

/// `wav` is the bytes of a WAV file.
pub fn player_page(title: &str, performance: Performance, mouth: Vec3, wav: Vec<u8>) -> String {
    let (Performance { face, controls, fps, life }, pack) = (performance, Pack::default());
    let places = |part: usize| {
        life.into_iter().flat_map(move |life| {
            life.bearings.iter().flat_map(move |own| life.figure.places(own)[part].to_cols_array())
        })
    };
    let tints = life.iter().flat_map(|life| life.bearings).flat_map(|own| &own.tints);
    let contents = json!({
        "face": pack.face(face, life.map(|life| life.figure), mouth),
        "fps": fps,
        "frames": controls.len(),
        "rows": {
            "controls": pack.rounded(controls.iter().flatten().copied()),
            "head": pack.floats(places(0)),
            "body": pack.floats(places(1)),
            "tints": pack.rounded(tints.flat_map(|tint| tint.colour.extend(tint.glow).to_array())),
        },
        "sound": pack.bytes(wav),
    });
    one_file(
        title,
        &["dom.js", "pack.js", "pose.js", "view.js", "player.js"],
        &pack.finish(&contents),
    )
}
