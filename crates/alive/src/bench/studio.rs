//! Times the live face over real sockets. One client sends commands, three only read frames,
//! and one is stalled: it reads nothing until the end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use alive_files::Name;
use alive_project::Root;
use alive_synthetic::{FPS, Take};
use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::bench::client::{Client, serve};

const READERS: usize = 3;
/// Frames to wait before measuring, so that the stalled client's buffers fill.
const WARM_UP_FRAMES: usize = 600;
const WRITES: usize = 300;
const LINES: u64 = 5;
const LINE_SECONDS: u32 = 5;
/// A control stack key that nothing else drives, so that a written value appears unchanged.
const KEY: &str = "propsrig/body/translation/x";

#[derive(Serialize)]
pub struct StudioTiming {
    pub writes: usize,
    /// The number of writes that appeared in the first frame after they were sent.
    #[serde(rename = "in_the_next_frame")]
    pub shown_next_frame: usize,
    /// The median and the worst time from sending a write to receiving the frame that shows it.
    pub write_ms: [f64; 2],
    /// The frame rate of the slowest reading client.
    pub frames_per_s: f64,
    /// The number of frames that the stalled client missed, which confirms that it stalled.
    pub frames_skipped: u64,
    /// The time from sending each line of speech to receiving the first frame in which it plays.
    pub speech_start_s: Vec<f64>,
}

pub fn time_studio(root: Root, name: Name) -> Result<StudioTiming> {
    alive_motion::CreatorModel::open(&root, name.as_str().as_ref())?;
    measure(&serve(root, &name, None)?)
        .map_err(|error| anyhow!("the studio could not be timed: {error}"))
}

fn measure(connect: &(dyn Fn() -> Result<Client> + Sync)) -> Result<StudioTiming> {
    let (mut stalled, mut writer, is_done) = (connect()?, connect()?, AtomicBool::new(false));
    let read_frames = || -> Result<f64> {
        let (mut client, start, mut frames) = (connect()?, Instant::now(), 0);
        while !is_done.load(Ordering::Relaxed) {
            client.frame()?;
            frames += 1;
        }
        Ok(f64::from(frames) / start.elapsed().as_secs_f64())
    };
    std::thread::scope(|scope| {
        let readers = [(); READERS].map(|()| scope.spawn(read_frames));
        let timing = time_commands(&mut writer);
        is_done.store(true, Ordering::Relaxed);
        let (mut timing, last) = (timing?, writer.frame()?["frame"].as_u64().unwrap_or(0));
        for reader in readers {
            let rate = reader.join().map_err(|_| anyhow!("a client panicked"))??;
            timing.frames_per_s = timing.frames_per_s.min(rate);
        }
        let mut prev = None;
        while let Some(index) = stalled.frame()?["frame"].as_u64().filter(|_| prev < Some(last)) {
            timing.frames_skipped += prev.replace(index).map_or(0, |old| index - old - 1);
        }
        Ok(timing)
    })
}

fn time_commands(client: &mut Client) -> Result<StudioTiming> {
    (0..WARM_UP_FRAMES).try_for_each(|_| client.frame().map(drop))?;
    let (mut times, mut shown_next_frame) = (Vec::new(), 0);
    for index in 0..WRITES {
        let value = if index % 2 == 0 { 0.5 } else { -0.5 };
        // Element 9 of the body's column-major 3×4 matrix is its x translation.
        let has_value =
            |frame: &Value| frame["body"][9].as_f64().is_some_and(|x| (x - value).abs() < 0.25);
        // This spreads the writes over the 16.7 ms between two frames.
        std::thread::sleep(Duration::from_millis(index as u64 % 15));
        let sent_at = Instant::now();
        client.send(json!({"type": "write", "keys": {KEY: value}}))?;
        match has_value(&client.frame()?) {
            true => shown_next_frame += 1,
            false => drop(client.read_until(has_value)?),
        }
        times.push(1000.0 * sent_at.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);

    let (folder, mut speech_start_s) = (tempfile::tempdir()?, Vec::new());
    for seed in 1..=LINES {
        Take { name: "line", seed, clips: 1, clip_frames: LINE_SECONDS * FPS, audio_lag_ms: 0 }
            .write_audio(folder.path())?;
        let (audio, sent_at) = (std::fs::read(folder.path().join("line.wav"))?, Instant::now());
        client.0.send(Message::binary(audio))?;
        client.read_until(|message| message["speech"][0]["seconds"].as_f64() >= Some(0.0))?;
        speech_start_s.push(sent_at.elapsed().as_secs_f64());
        client.send(json!({"type": "hush"}))?;
        (0..30).try_for_each(|_| client.frame().map(drop))?;
    }
    let write_ms = [times[WRITES / 2], times[WRITES - 1]];
    Ok(StudioTiming {
        writes: WRITES,
        shown_next_frame,
        write_ms,
        frames_per_s: f64::MAX,
        frames_skipped: 0,
        speech_start_s,
    })
}
