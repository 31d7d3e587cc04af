//! The live face as a voice agent meets it: through real sockets, with five clients of which one has stalled.

use std::error::Error;
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use alive_recipe::{Name, Root};
use alive_studio::{Options, Studio};
use alive_synthetic::{FPS, Take};
use serde::Serialize;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::bench::BenchError;

const LISTENERS: usize = 3;
/// Long enough for the stalled client's buffers to fill.
const SETTLING_FRAMES: usize = 600;
const WRITES: usize = 300;
const LINES: u64 = 5;
const LINE_SECONDS: u32 = 5;
/// Nothing else moves it, so the written value shows as it is.
const KEY: &str = "propsrig/body/translation/x";

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Serialize)]
pub struct StudioFigures {
    pub writes: usize,
    /// Those that showed in the very first frame to come after they were sent.
    pub in_the_next_frame: usize,
    /// From sending a write to receiving the frame that shows it: the median and the worst.
    pub write_ms: [f64; 2],
    /// Of the slowest of the clients that read.
    pub frames_per_s: f64,
    /// That the stalled client never got, which shows that it had stalled.
    pub frames_skipped: u64,
    /// From sending each line to receiving the first frame in which it plays.
    pub speech_start_s: Vec<f64>,
}

struct Client(WebSocket<TcpStream>);

impl Client {
    fn connect(address: SocketAddr, url: &str) -> Outcome<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        Ok(Self(tungstenite::client(url, stream).map_err(|error| error.to_string())?.0))
    }

    fn send(&mut self, command: Value) -> Outcome<()> {
        Ok(self.0.send(Message::text(command.to_string()))?)
    }

    fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Outcome<Value> {
        loop {
            let message: Value = serde_json::from_slice(&self.0.read()?.into_data())?;
            match message["error"].as_str() {
                Some(error) => return Err(error.into()),
                None if is_wanted(&message) => return Ok(message),
                None => {}
            }
        }
    }

    fn frame(&mut self) -> Outcome<Value> {
        self.until(|message| message["type"] == "frame")
    }
}

pub fn time_studio(root: Root, name: Name) -> Result<StudioFigures, BenchError> {
    alive_recipe::LoadedModel::of(&root.creator(name.clone()))?;
    let options = Options {
        root,
        creator: None,
        port: 0,
        token: None,
        by: String::new(),
        describe: Box::new(|_| Value::Null),
    };
    let studio = Studio::bind(options).map_err(|error| BenchError::Studio(error.into()))?;
    let name = String::from_iter(name.as_str().bytes().map(|byte| format!("%{byte:02x}")));
    let (address, url) = (
        studio.address,
        format!("ws://{}/api/faces/{name}/socket?token={}", studio.address, studio.token()),
    );
    std::thread::spawn(|| studio.serve());
    measure(&|| Client::connect(address, &url)).map_err(BenchError::Studio)
}

fn measure(connect: &(dyn Fn() -> Outcome<Client> + Sync)) -> Outcome<StudioFigures> {
    let (mut stalled, mut writer, is_over) = (connect()?, connect()?, AtomicBool::new(false));
    let listen = || -> Outcome<f64> {
        let (mut client, started, mut frames) = (connect()?, Instant::now(), 0);
        while !is_over.load(Ordering::Relaxed) {
            client.frame()?;
            frames += 1;
        }
        Ok(f64::from(frames) / started.elapsed().as_secs_f64())
    };
    std::thread::scope(|scope| {
        let listeners = [(); LISTENERS].map(|()| scope.spawn(listen));
        let figures = drive(&mut writer);
        is_over.store(true, Ordering::Relaxed);
        let (mut figures, last) = (figures?, writer.frame()?["frame"].as_u64().unwrap_or(0));
        for listener in listeners {
            figures.frames_per_s =
                figures.frames_per_s.min(listener.join().map_err(|_| "a client panicked")??);
        }
        let mut before = None;
        while let Some(frame) = stalled.frame()?["frame"].as_u64().filter(|_| before < Some(last)) {
            figures.frames_skipped += before.replace(frame).map_or(0, |before| frame - before - 1);
        }
        Ok(figures)
    })
}

fn drive(client: &mut Client) -> Outcome<StudioFigures> {
    (0..SETTLING_FRAMES).try_for_each(|_| client.frame().map(drop))?;
    let (mut times, mut in_the_next_frame) = (Vec::new(), 0);
    for number in 0..WRITES {
        let value = if number % 2 == 0 { 0.5 } else { -0.5 };
        let shows =
            |frame: &Value| frame["body"][9].as_f64().is_some_and(|own| (own - value).abs() < 0.25);
        // From 0 to 14 ms after a frame, of the 16.7 until the next.
        std::thread::sleep(Duration::from_millis(number as u64 % 15));
        let sent = Instant::now();
        client.send(json!({"type": "write", "keys": {KEY: value}}))?;
        match shows(&client.frame()?) {
            true => in_the_next_frame += 1,
            false => drop(client.until(shows)?),
        }
        times.push(1000.0 * sent.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);

    let (folder, mut speech_start_s) = (tempfile::tempdir()?, Vec::new());
    for seed in 1..=LINES {
        Take { name: "line", seed, clips: 1, clip_frames: LINE_SECONDS * FPS, sound_late_ms: 0 }
            .write_sound(folder.path())?;
        let (sound, sent) = (std::fs::read(folder.path().join("line.wav"))?, Instant::now());
        client.0.send(Message::binary(sound))?;
        client.until(|message| message["speech"][0]["seconds"].as_f64() >= Some(0.0))?;
        speech_start_s.push(sent.elapsed().as_secs_f64());
        client.send(json!({"type": "hush"}))?;
        (0..30).try_for_each(|_| client.frame().map(drop))?;
    }
    let write_ms = [times[WRITES / 2], times[WRITES - 1]];
    Ok(StudioFigures {
        writes: WRITES,
        in_the_next_frame,
        write_ms,
        frames_per_s: f64::MAX,
        frames_skipped: 0,
        speech_start_s,
    })
}
