//! Builds a single-file page that plays a performance with its audio.

use alive_rig::Look;
use glam::Vec3;
use serde_json::json;

use crate::Performance;
use crate::web::Pack;
use crate::web::pages::single_file_page;

/// `wav` is the bytes of a WAV file.
pub fn player_page(
    title: &str,
    performance: Performance,
    look: Look,
    mouth: Vec3,
    wav: Vec<u8>,
) -> String {
    let (Performance { face, controls, fps, idle_motion }, pack) = (performance, Pack::default());
    let transforms = |part: usize| {
        idle_motion.into_iter().flat_map(move |idle| {
            let poses = idle.body_poses.iter();
            poses.flat_map(move |pose| idle.body_rig.transforms(pose)[part].to_cols_array())
        })
    };
    let contents = json!({
        "face": pack.face(face, look, idle_motion.map(|idle| idle.body_rig), mouth),
        "fps": fps,
        "frames": controls.len(),
        "rows": {
            "controls": pack.quantised(controls.iter().flatten().copied()),
            "head": pack.floats(transforms(0)),
            "body": pack.floats(transforms(1)),
            "tints": pack.quantised(idle_motion.iter().flat_map(|idle| idle.tint_values())),
        },
        "sound": pack.bytes(wav),
    });
    let modules = ["dom.js", "pack.js", "pose.js", "view.js", "player.js"];
    single_file_page(title, &modules, &pack.finish(&contents))
}
