//! Prints a clip as Vizij reads it, alone and from a bundle, and the keys of its face standard.

use serde_json::{Value, json};
use vizij_arora_host::{Bundle, contents, profile};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a clip")?;
    let entry: Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let gltf = json!({"extensions": {"VIZIJ_bundle": {"animations": [entry]}}});
    let bundle = Bundle::from_gltf_json(&gltf).ok_or("the bundle was not read")?;
    let found = json!({
        "clip": contents::animation(&entry),
        "in_a_bundle": bundle.animations.first(),
        "standard": profile::vizij_face_profile().keys,
    });
    println!("{found}");
    Ok(())
}
