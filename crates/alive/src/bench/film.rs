//! Times the drawing of a video's frames: posing, idle motion, textures and lighting.

use std::path::Path;
use std::time::Instant;

use alive_motion::{StockRequest, stock_model};
use alive_render::{Camera, Painter};
use alive_rig::Framing;
use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

const FRAMES: u16 = 90;
const PIXELS: (u32, u32) = (576, 720);

#[derive(Debug, Serialize)]
pub struct FilmTiming {
    pub pixels: (u32, u32),
    pub triangles: usize,
    pub frames_per_s: f64,
}

pub fn time_film(rig: Option<&Path>) -> Result<FilmTiming> {
    let model = stock_model(StockRequest { rig, base: None, driver: None })?.model;
    let asset = model.character_asset();
    let (rig, painter) = (asset.face.rig(), Painter::new(model.look(&asset.face)));
    let Framing { centre, height } = Framing::of_head(rig.rest(), asset.mouth);
    let camera = Camera { centre, height, yaw_degrees: 0.0, pixels: PIXELS };
    let start = Instant::now();
    let mut character = model.character(&asset, &Default::default())?;
    let mut step = |frame: u16| {
        let speech = rig.arkit_values(&[("jawOpen", 0.3 * f32::from(frame).sin().abs())]);
        character.step(f64::from(frame) / 30.0, &speech).cloned()
    };
    (0..FRAMES).map(&mut step).collect::<Result<Vec<_>, _>>()?.par_iter().for_each(|state| {
        let mut vertices = asset.face.pose(&state.controls);
        asset.body_rig.apply(&state.body_pose, &mut vertices);
        std::hint::black_box(painter.draw_tinted(&vertices, &state.body_pose.tints, &camera));
    });
    let frames_per_s = f64::from(FRAMES) / start.elapsed().as_secs_f64();
    Ok(FilmTiming { pixels: PIXELS, triangles: rig.parts().triangles.len(), frames_per_s })
}
