//! The mouth rests where nobody speaks, and a sentence does not depend on what is around it.

use alive_arrays::NpzReader;
use glam::Vec3;

use crate::studio::Studio;

/// The points at 25 frames a second, and what was said on stderr.
fn performed(studio: &Studio, samples: &[f32]) -> (Vec<Vec<Vec3>>, String) {
    alive_media::write_wav(&studio.path("sound.wav"), samples).unwrap();
    let said = studio.expect(0, "perform me sound.wav -o out.npz --fps 25").stderr;
    (NpzReader::open(&studio.path("out.npz")).unwrap().point_sets("verts").unwrap(), said)
}

fn furthest_mm(a: &[Vec<Vec3>], b: &[Vec<Vec3>]) -> f32 {
    let points = a.iter().flatten().zip(b.iter().flatten());
    1000.0 * points.map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}

#[test]
fn silence_and_noise_leave_the_face_at_rest_and_are_pointed_out() {
    let studio = Studio::promoted();
    for level in [0.0, 0.1] {
        let noise =
            (0..48_000).map(|n| level * (f64::from(n).powi(2) * 0.618_033_988_7).sin() as f32);
        let (frames, said) = performed(&studio, &Vec::from_iter(noise));
        assert!(said.contains("no speech was found in sound.wav"), "{said}");
        assert_eq!(furthest_mm(&frames, &frames[1..]), 0.0);
        let neutral = NpzReader::open(&studio.path("out.npz")).unwrap().points("neutral").unwrap();
        let from_neutral = furthest_mm(&frames, &[neutral]);
        assert!(from_neutral < 1.0, "{from_neutral}");
    }
}

#[test]
fn a_line_gives_the_same_face_alone_and_quieter_among_others() {
    let (studio, mut line) = (Studio::promoted(), Vec::new());
    let path = studio.path("footage/line.wav");
    alive_media::stream_sound(&path, &mut |samples| line.extend(samples)).unwrap();
    let (alone, said) = performed(&studio, &line);
    assert!(furthest_mm(&alone, &alone[5..]) > 3.0 && !said.contains("Warning"), "{said}");

    let (quieter, pause) = (line.iter().map(|sample| 0.5 * sample).collect(), vec![0.0; 640 * 51]);
    let among = performed(&studio, &[line.clone(), pause.clone(), quieter, pause, line].concat()).0;
    let apart = furthest_mm(&alone, &among[alone.len() + 51..]);
    assert!(apart < 0.5, "{apart}");
}
