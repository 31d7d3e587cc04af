//! Builds a single-file page that plays a performance with its audio.

use glam::Vec3;
use serde_json::json;

use crate::Performance;
use crate::web::Pack;
use crate::web::pages::single_file_page;

/// `wav` is the bytes of a WAV file.
pub fn player_page(title: &str, performance: Performance, mouth: Vec3, wav: Vec<u8>) -> String {
    let (Performance { face, controls, fps, life }, pack) = (performance, Pack::default());
    let transforms = |part: usize| {
        life.into_iter().flat_map(move |life| {
            life.body_poses
                .iter()
                .flat_map(move |pose| life.body_rig.transforms(pose)[part].to_cols_array())
        })
    };
    let contents = json!({
        "face": pack.face(face, life.map(|life| life.body_rig), mouth),
        "fps": fps,
        "frames": controls.len(),
        "rows": {
            "controls": pack.quantised(controls.iter().flatten().copied()),
            "head": pack.floats(transforms(0)),
            "body": pack.floats(transforms(1)),
            "tints": pack.quantised(life.iter().flat_map(|life| life.tint_values())),
        },
        "sound": pack.bytes(wav),
    });
    let modules = ["dom.js", "pack.js", "pose.js", "view.js", "player.js"];
    single_file_page(title, &modules, &pack.finish(&contents))
}
