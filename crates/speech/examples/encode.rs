//! Encodes one block for `tools/compare_encoders.py`, and prints the fastest run's time in seconds.
//!
//! Usage: `encode FOLDER LAYER SAMPLES.npy FEATURES.npy`.

use std::error::Error;
use std::time::Instant;

use alive_files::arrays::{read_npy, write_npy};
use alive_speech::encoder::{Encoder, Layers};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [folder, layer, samples, out] = arguments.as_slice() else {
        return Err("usage: encode FOLDER LAYER SAMPLES.npy FEATURES.npy".into());
    };
    let encoder = Encoder::load(folder.as_ref(), Some(Layers::One(layer.parse()?)))?;
    let samples = read_npy::<f32>(samples.as_ref(), &[None])?.into_raw_vec_and_offset().0;
    let features = encoder.encode(&samples);
    let time = |_| {
        let started = Instant::now();
        std::hint::black_box(encoder.encode(&samples));
        started.elapsed().as_secs_f64()
    };
    println!("{}", (0..3).map(time).fold(f64::MAX, f64::min));
    Ok(write_npy(out.as_ref(), features.shape(), features.iter().copied())?)
}
