//! Tests that the mouth rests in pauses, and that a sentence's lip sync ignores its neighbours.

use glam::Vec3;
use sha2::{Digest, Sha256};

use crate::sandbox::Sandbox;

/// Lip-syncs the samples at 25 fps, and returns the vertices and stderr.
fn lip_sync(sandbox: &Sandbox, samples: &[f32]) -> (Vec<Vec<Vec3>>, String) {
    alive_media::write_wav(&sandbox.path("sound.wav"), samples).unwrap();
    let stderr = sandbox.expect(0, "perform me sound.wav -o out.npz --fps 25").stderr;
    (sandbox.npz("out.npz").point_sets("verts").unwrap(), stderr)
}

/// Returns a value from -1 to 1.
fn white_noise(sample: usize) -> f32 {
    f32::from(Sha256::digest(sample.to_le_bytes())[0]) / 127.5 - 1.0
}

fn max_distance_mm(a: &[Vec<Vec3>], b: &[Vec<Vec3>]) -> f32 {
    let pairs = a.iter().flatten().zip(b.iter().flatten());
    1000.0 * pairs.map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}

#[test]
fn silence_and_noise_leave_the_face_at_rest_with_a_warning() {
    let sandbox = Sandbox::promoted();
    for level in [0.0, 0.1] {
        let noise = (0..48_000).map(|n| level * white_noise(n));
        let (frames, stderr) = lip_sync(&sandbox, &Vec::from_iter(noise));
        assert!(stderr.contains("no speech was found in sound.wav"), "{stderr}");
        assert_eq!(max_distance_mm(&frames, &frames[1..]), 0.0);
        let neutral = sandbox.npz("out.npz").points("neutral").unwrap();
        let from_neutral = max_distance_mm(&frames, &[neutral]);
        assert!(from_neutral < 1.0, "{from_neutral}");
    }
}

#[test]
fn speech_that_noise_hides_is_performed_on_request_and_reported_in_training() {
    let (sandbox, mut samples) = (Sandbox::promoted(), Vec::new());
    let path = sandbox.path("footage/late.wav");
    alive_media::stream_audio(&path, &mut |chunk| samples.extend(chunk)).unwrap();
    for (n, sample) in samples.iter_mut().enumerate().skip(16_000 * 10) {
        *sample = if n < 16_000 * 11 { 0.0 } else { 0.02 * *sample + 0.1 * white_noise(n) };
    }
    let (frames, stderr) = lip_sync(&sandbox, &samples[..16_000 * 22]);
    assert!(stderr.contains("of 22.0 s, where no speech was found"), "{stderr}");
    assert_eq!(max_distance_mm(&frames[450..], &frames[451..]), 0.0);
    let stderr = sandbox.expect(0, "perform me sound.wav -o out.npz --fps 25 --all-speech").stderr;
    let frames = sandbox.npz("out.npz").point_sets("verts").unwrap();
    assert!(stderr.is_empty() && max_distance_mm(&frames[450..], &frames[451..]) > 0.0, "{stderr}");

    alive_media::write_wav(&path, &samples).unwrap();
    let stdout = sandbox.expect(0, "build me --trust-gates --until train").stdout;
    assert!(stdout.contains("of the training frames with an open mouth"), "{stdout}");
}

#[test]
fn a_line_gives_the_same_face_alone_and_quieter_among_others() {
    let (sandbox, mut line) = (Sandbox::promoted(), Vec::new());
    let path = sandbox.path("footage/line.wav");
    alive_media::stream_audio(&path, &mut |samples| line.extend(samples)).unwrap();
    let (alone, stderr) = lip_sync(&sandbox, &line);
    assert!(max_distance_mm(&alone, &alone[5..]) > 3.0 && !stderr.contains("Warning"), "{stderr}");

    let (quieter, pause) = (line.iter().map(|sample| 0.5 * sample).collect(), vec![0.0; 640 * 51]);
    let in_context =
        lip_sync(&sandbox, &[line.clone(), pause.clone(), quieter, pause, line].concat()).0;
    // A file eases out of rest and back into it, which a line among others need not do.
    let inner = 3..alone.len() - 3;
    let distance = max_distance_mm(&alone[inner.clone()], &in_context[alone.len() + 51..][inner]);
    assert!(distance < 0.5, "{distance}");
}
