//! Times a stream by itself, and then through the service over a real socket.

use std::sync::Arc;
use std::time::{Duration, Instant};

use alive_live::{LipStream, Performer, StreamSettings, look_ahead_ms, on_one_core};
use alive_media::SAMPLE_RATE;
use alive_project::Root;
use alive_release::{IdleOptions, Inference, LoadedModel, StandIn};
use alive_synthetic::{FPS, Take};
use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::bench::client::{Client, serve};
use crate::bench::memory::PeakMemory;

const SPEECH: Take =
    Take { name: "speech", seed: 1, clips: 1, clip_frames: 60 * FPS, audio_lag_ms: 0 };
const CHUNK: Duration = Duration::from_millis(20);
const CHUNK_SAMPLES: usize = SAMPLE_RATE as usize / 50;
const TRIALS: usize = 10;
/// A trial is interrupted at its first open mouth after this long.
const TRIAL_SECONDS: f64 = 1.5;
/// The jaw counts as open, and as at rest, at these distances from its resting value.
const OPEN: f64 = 0.05;
const AT_REST: f64 = 0.005;

#[derive(Serialize)]
pub struct StreamTiming {
    pub lookahead_ms: usize,
    /// The share of one core that 60 frames a second take, with idle motion and ARKit weights.
    pub cores: f64,
    /// The time from a chunk to the frames that it completes: for the first, and at worst.
    pub first_frame_ms: f64,
    pub slowest_frame_ms: f64,
    pub minutes: u32,
    /// The memory in use after the first minute and after the last.
    pub memory_mb: [f64; 2],
    /// The service's worst time from the sound that a stream needs to its first frame.
    pub service_start_ms: f64,
    /// The service's worst time from an interruption to a resting jaw.
    pub service_rest_ms: f64,
}

fn milliseconds_since(start: Instant) -> f64 {
    1000.0 * start.elapsed().as_secs_f64()
}

pub fn time_stream(
    root: Root,
    model: LoadedModel,
    stand_in: Option<&StandIn>,
    minutes: u32,
) -> Result<StreamTiming> {
    let (folder, mut samples) = (tempfile::tempdir()?, Vec::new());
    SPEECH.write_audio(folder.path())?;
    alive_media::stream_audio(&folder.path().join("speech.wav"), &mut |chunk| {
        samples.extend(chunk)
    })?;
    // Each trial starts in the middle of speech, so that its first frame runs the model.
    samples.drain(..samples.iter().position(|sample: &f32| sample.abs() > 0.1).unwrap_or(0));
    let inference = model.inference(None, &|_| ())?;
    let performer = Performer::new(&model, stand_in, Some(&IdleOptions::default()))?;
    let mut timing = on_one_core(|| time_alone(&inference, performer, &samples, minutes))?;
    drop(inference);

    let jaw = model.face().rig().control_for("jawOpen").unwrap_or(0);
    let mut client = serve(root, &model.creator.clone(), Some(Arc::new(model)))?()?;
    for trial in 0..TRIALS {
        let [start, rest] =
            time_trial(&mut client, &samples, timing.lookahead_ms, trial % 2 == 0, jaw)?;
        timing.service_start_ms = timing.service_start_ms.max(start);
        timing.service_rest_ms = timing.service_rest_ms.max(rest);
    }
    Ok(timing)
}

fn time_alone(
    inference: &Inference,
    mut performer: Performer,
    samples: &[f32],
    minutes: u32,
) -> Result<StreamTiming> {
    let (sample_rate, frame_rate) = (SAMPLE_RATE.try_into(), 60.0.try_into());
    let settings = StreamSettings {
        sample_rate: sample_rate.expect("a valid rate"),
        frame_rate: frame_rate.expect("a valid rate"),
        look_ahead: None,
    };
    let (mut stream, memory) = (LipStream::new(inference, settings)?, PeakMemory::default());
    let mut chunks = samples.chunks_exact(CHUNK_SAMPLES).cycle();
    let (mut first, mut slowest, mut busy_ms, mut sizes_mb) = (None, 0.0f64, 0.0, Vec::new());
    for _ in 0..minutes {
        for chunk in chunks.by_ref().take(60 * SAMPLE_RATE as usize / CHUNK_SAMPLES) {
            let arrived = Instant::now();
            stream.push(chunk);
            while let Some(frame) = stream.next_frame()? {
                std::hint::black_box(performer.perform(frame)?.weights_json().to_string());
                first.get_or_insert(milliseconds_since(arrived));
            }
            slowest = slowest.max(milliseconds_since(arrived));
            busy_ms += milliseconds_since(arrived);
        }
        sizes_mb.push(1000.0 * memory.take_gigabytes());
    }
    Ok(StreamTiming {
        lookahead_ms: look_ahead_ms(inference, None)?,
        cores: busy_ms / (60_000.0 * f64::from(minutes)),
        first_frame_ms: first.unwrap_or(f64::NAN),
        slowest_frame_ms: slowest,
        minutes,
        memory_mb: [sizes_mb[0], sizes_mb[sizes_mb.len() - 1]],
        service_start_ms: 0.0,
        service_rest_ms: 0.0,
    })
}

/// Streams in a burst or in real time, and interrupts. Returns the times to start and to rest.
fn time_trial(
    client: &mut Client,
    samples: &[f32],
    lookahead_ms: usize,
    is_burst: bool,
    jaw: usize,
) -> Result<[f64; 2]> {
    client.send(json!({"type": "begin", "rate": SAMPLE_RATE}))?;
    client.read_until(|message| message["type"] == "done")?;
    let jaw_of = |frame: &Value| frame["controls"][jaw].as_f64().unwrap_or(0.0);
    let (resting, begun) = (jaw_of(&client.frame()?), Instant::now());
    let (mut sent, mut needed_at, mut start_ms) = (0, None, None);
    loop {
        while let Some(chunk) = samples
            .chunks(CHUNK_SAMPLES)
            .nth(sent as usize)
            .filter(|_| (is_burst && sent < 500) || CHUNK * sent < begun.elapsed())
        {
            let bytes = chunk.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes());
            client.0.send(Message::binary(Vec::from_iter(bytes)))?;
            sent += 1;
            needed_at = needed_at
                .or(((CHUNK * sent).as_millis() >= lookahead_ms as u128).then(Instant::now));
        }
        let frame = client.frame()?;
        let position = frame["speech"][0]["seconds"].as_f64().unwrap_or(-1.0);
        start_ms = start_ms.or(needed_at.filter(|_| position >= 0.0).map(milliseconds_since));
        if position > TRIAL_SECONDS && jaw_of(&frame) - resting > OPEN {
            break;
        } else if begun.elapsed().as_secs_f64() > 10.0 * TRIAL_SECONDS {
            bail!("the mouth did not open, so its way to rest cannot be timed. Try another model");
        }
    }
    let interrupted = Instant::now();
    client.send(json!({"type": "interrupt"}))?;
    client.read_until(|message| message["type"] == "done")?;
    client.read_until(|frame| {
        frame["type"] == "frame" && (jaw_of(frame) - resting).abs() < AT_REST
    })?;
    let rest_ms = milliseconds_since(interrupted);
    (0..10).try_for_each(|_| client.frame().map(drop))?;
    Ok([start_ms.unwrap_or(f64::NAN), rest_ms])
}
