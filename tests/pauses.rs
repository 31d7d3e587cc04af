//! The mouth rests where nobody speaks, and a sentence does not depend on what is around it.

use alive_files::arrays::NpzReader;
use glam::Vec3;
use sha2::{Digest, Sha256};

use crate::studio::Studio;

/// The points at 25 frames a second, and what was said on stderr.
fn performed(studio: &Studio, samples: &[f32]) -> (Vec<Vec<Vec3>>, String) {
    alive_media::write_wav(&studio.path("sound.wav"), samples).unwrap();
    let said = studio.expect(0, "perform me sound.wav -o out.npz --fps 25").stderr;
    (NpzReader::open(&studio.path("out.npz")).unwrap().point_sets("verts").unwrap(), said)
}

/// White noise, from -1 to 1.
fn hiss(sample: usize) -> f32 {
    f32::from(Sha256::digest(sample.to_le_bytes())[0]) / 127.5 - 1.0
}

fn furthest_mm(a: &[Vec<Vec3>], b: &[Vec<Vec3>]) -> f32 {
    let points = a.iter().flatten().zip(b.iter().flatten());
    1000.0 * points.map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}

#[test]
fn silence_and_noise_leave_the_face_at_rest_and_are_pointed_out() {
    let studio = Studio::promoted();
    for level in [0.0, 0.1] {
        let noise = (0..48_000).map(|n| level * hiss(n));
        let (frames, said) = performed(&studio, &Vec::from_iter(noise));
        assert!(said.contains("no speech was found in sound.wav"), "{said}");
        assert_eq!(furthest_mm(&frames, &frames[1..]), 0.0);
        let neutral = NpzReader::open(&studio.path("out.npz")).unwrap().points("neutral").unwrap();
        let from_neutral = furthest_mm(&frames, &[neutral]);
        assert!(from_neutral < 1.0, "{from_neutral}");
    }
}

#[test]
fn speech_that_noise_hides_is_performed_on_request_and_pointed_out_in_training() {
    let (studio, mut samples) = (Studio::promoted(), Vec::new());
    let path = studio.path("footage/late.wav");
    alive_media::stream_audio(&path, &mut |more| samples.extend(more)).unwrap();
    for (n, sample) in samples.iter_mut().enumerate().skip(16_000 * 10) {
        *sample = if n < 16_000 * 11 { 0.0 } else { 0.02 * *sample + 0.1 * hiss(n) };
    }
    let (frames, said) = performed(&studio, &samples[..16_000 * 22]);
    assert!(said.contains("of 22.0 s, where no speech was found"), "{said}");
    assert_eq!(furthest_mm(&frames[450..], &frames[451..]), 0.0);
    let said = studio.expect(0, "perform me sound.wav -o out.npz --fps 25 --all-speech").stderr;
    let frames = NpzReader::open(&studio.path("out.npz")).unwrap().point_sets("verts").unwrap();
    assert!(said.is_empty() && furthest_mm(&frames[450..], &frames[451..]) > 0.0, "{said}");

    alive_media::write_wav(&path, &samples).unwrap();
    let said = studio.expect(0, "build me --trust-gates --until train").stdout;
    assert!(said.contains("of the training frames with an open mouth"), "{said}");
}

#[test]
fn a_line_gives_the_same_face_alone_and_quieter_among_others() {
    let (studio, mut line) = (Studio::promoted(), Vec::new());
    let path = studio.path("footage/line.wav");
    alive_media::stream_audio(&path, &mut |samples| line.extend(samples)).unwrap();
    let (alone, said) = performed(&studio, &line);
    assert!(furthest_mm(&alone, &alone[5..]) > 3.0 && !said.contains("Warning"), "{said}");

    let (quieter, pause) = (line.iter().map(|sample| 0.5 * sample).collect(), vec![0.0; 640 * 51]);
    let among = performed(&studio, &[line.clone(), pause.clone(), quieter, pause, line].concat()).0;
    let apart = furthest_mm(&alone, &among[alone.len() + 51..]);
    assert!(apart < 0.5, "{apart}");
}
