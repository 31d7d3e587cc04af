//! Tests what a stream's frames depend on, and its playback against a clock that the test turns.

use std::path::Path;

use alive_live::{LipFrame, LipStream, Playback, StreamSettings};
use alive_motion::{CreatorModel, StockRequest, stock_model};
use alive_project::Root;
use alive_release::{Inference, LoadedModel};
use alive_speech::drivers::{Audio, DriverChoice, Model, Window};

use crate::sandbox::{OFFLINE_DRIVER, PROFILE, Sandbox};
use crate::stream::with_speech;

fn whisper_folder() -> String {
    format!("{}/../../tests/models/whisper", env!("CARGO_MANIFEST_DIR"))
}

fn base() -> LoadedModel {
    stock_model(StockRequest { rig: None, base: None, driver: Some(Model::Spectral) })
        .unwrap()
        .model
}

fn whisper_creator() -> LoadedModel {
    let sandbox = Sandbox::promoted();
    sandbox.edit(PROFILE, OFFLINE_DRIVER, &format!("driver = '{}'", whisper_folder()));
    sandbox.edit(PROFILE, "steps = 200", "steps = 10");
    sandbox.expect(3, "build me");
    sandbox.expect(0, "promote me --wrong untrained --anyway");
    CreatorModel::open(&Root::new(Some(sandbox.path(""))), Path::new("me")).unwrap().model
}

/// Two utterances, with a pause between them in which the mouth comes to rest.
fn speech(rate: u32) -> Vec<f32> {
    let bytes = with_speech(Sandbox::empty(), rate).1;
    let line = alive_media::PcmDecoder::default().push(&bytes).unwrap();
    [&line[..], &line, &vec![0.0; 2 * rate as usize], &line].concat()
}

fn open<'a>(inference: &'a Inference, rate: u32, fps: f64, look_ahead_ms: usize) -> LipStream<'a> {
    let settings = StreamSettings {
        sample_rate: rate.try_into().unwrap(),
        frame_rate: fps.try_into().unwrap(),
        look_ahead: look_ahead_ms.try_into().ok(),
    };
    LipStream::new(inference, settings).unwrap()
}

/// Returns each frame, with the number of samples that the stream had been given by then.
fn run(mut stream: LipStream, samples: &[f32], chunk: usize) -> Vec<(LipFrame, usize)> {
    let (mut frames, mut given) = (Vec::new(), 0);
    for chunk in samples.chunks(chunk).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => stream.push(chunk),
            None => stream.end(),
        }
        given += chunk.map_or(0, <[f32]>::len);
        frames.extend(std::iter::from_fn(|| stream.next_frame().unwrap()).map(|f| (f, given)));
    }
    frames
}

#[test]
fn frames_need_no_sound_past_their_look_ahead_and_are_the_same_for_any_chunks() {
    let cases = [(16_000, 25.0, 120), (24_000, 60.0, 40), (44_100, 29.97, 90), (8000, 3.0, 240)];
    for model in [base(), whisper_creator()] {
        let inference = model.inference(None, &|_| ()).unwrap();
        for (rate, fps, look_ahead_ms) in cases {
            let samples = speech(rate);
            let [single, others @ ..] = [1, rate as usize / 50, 5 * rate as usize]
                .map(|chunk| run(open(&inference, rate, fps, look_ahead_ms), &samples, chunk));
            for (frame, given) in &single {
                let allowed = (frame.seconds + look_ahead_ms as f64 / 1000.0) * f64::from(rate);
                assert!(*given as f64 <= allowed + 1e-6, "{rate} Hz at {} s", frame.seconds);
            }
            for other in others {
                assert!(single.iter().map(|pair| &pair.0).eq(other.iter().map(|pair| &pair.0)));
            }
            let moving = single.iter().filter(|pair| pair.0.controls != model.resting_controls());
            assert!((60..97).contains(&(100 * moving.count() / single.len())), "{rate} Hz");
        }
    }
}

#[test]
fn whisper_encodes_a_stream_as_it_would_the_same_sound_in_one_piece() {
    let model = Model::from_path(whisper_folder().as_ref());
    let driver = DriverChoice { model, ..Default::default() }.open(None, &|_| ()).unwrap();
    let (samples, mut listener) = (speech(16_000), driver.listener());
    let mut hear = |rows: usize| {
        let window = Window { samples: &samples[..320 * rows], first_row: 0, first_wanted: 0 };
        let whole = driver.encode(Audio::Samples(window.samples), &|_| ()).unwrap().features;
        let errors = (listener(window).unwrap().features - &whole).abs();
        errors.mean().unwrap() / whole.std(0.0)
    };
    // No row has settled at first. Later, the settled rows have not heard the newest ones.
    assert!(hear(8) < 1e-5 && hear(10) < 1e-5 && hear(20) < 1e-5);
    assert!((1e-5..0.05).contains(&hear(24)), "{}", hear(24));
    let [short, whole] = [
        driver.encode_short_sighted(Audio::Samples(&samples[..6400])),
        driver.encode(Audio::Samples(&samples[..6400]), &|_| ()),
    ];
    assert_ne!(short.unwrap().features, whole.unwrap().features);
}

/// Plays `samples`, of which `arrived` gives the seconds that have come by a time. Returns the
/// position and the jaw at each 60th of a second.
fn play(samples: &[f32], arrived: impl Fn(f64) -> f64, interrupt_at: f64) -> Vec<(f64, f32)> {
    let model = base();
    let (inference, jaw) =
        (model.inference(None, &|_| ()).unwrap(), model.face().rig().control_for("jawOpen"));
    let ((mut playback, mut worker), mut given) =
        (Playback::new(open(&inference, 16_000, 60.0, 120)), 0);
    let tick = |frame: u32| {
        let (now, mut controls) = (f64::from(frame) / 60.0, model.resting_controls());
        let count = samples.len().min((arrived(now) * 16e3) as usize);
        playback.push(&samples[std::mem::replace(&mut given, count)..count], now);
        (now >= interrupt_at).then(|| playback.interrupt());
        playback.tick(now, 0.0).unwrap();
        worker.catch_up();
        playback.blend_into(&mut controls);
        (playback.played_seconds(), controls[jaw.unwrap()])
    };
    (0..360).map(tick).collect()
}

#[test]
fn playback_keeps_time_through_bursts_chunks_gaps_and_an_interruption() {
    let samples = &speech(16_000)[..48_000];
    let burst = play(samples, |_| 9.0, f64::MAX);
    let chunked = play(samples, |now| (now / 0.2 + 1.0).floor() * 0.2, f64::MAX);
    let jaws = |frames: &[(f64, f32)]| Vec::from_iter(frames.iter().map(|frame| frame.1));
    for frames in [&burst, &chunked] {
        assert!(
            (frames[120].0 - 1.94).abs() < 0.001 && frames[359] == (3.0, 0.0),
            "{:?}",
            frames[120]
        );
    }
    assert!(alive_math::statistics::correlation(&jaws(&burst), &jaws(&chunked)) > 0.93);

    // With sound to spare, the frames are those of the longest look-ahead.
    let model = base();
    let (inference, jaw) =
        (model.inference(None, &|_| ()).unwrap(), model.face().rig().control_for("jawOpen"));
    let far = run(open(&inference, 16_000, 60.0, 680), samples, 320);
    for &(position, open) in &burst[10..130] {
        assert_eq!(open, far[(60.0 * position).round() as usize].0.controls[jaw.unwrap()]);
    }

    let stalled = play(samples, |now| if now < 2.0 { 1.0 } else { 9.0 }, f64::MAX);
    assert_eq!([stalled[115], stalled[359]], [(1.0, 0.0), (3.0, 0.0)]);
    assert!((stalled[180].0 - 1.94).abs() < 0.001);

    let widest = (10..150).max_by(|&a, &b| burst[a].1.total_cmp(&burst[b].1)).unwrap();
    let stopped = play(samples, |_| 9.0, (widest + 1) as f64 / 60.0);
    assert!(stopped[widest + 1].1 > 0.1);
    assert_eq!([stopped[widest + 9], stopped[359]], [(burst[widest].0, 0.0); 2]);
}
