//! Reads stdin on its own thread, so that frames go on while no sound comes.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

use alive_media::{PcmDecoder, PcmRate};
use anyhow::{Result, anyhow};

use crate::output::note;

const READ_BYTES: usize = 1 << 13;
/// When this many chunks are waiting, stdin is not read, which holds up the program that writes it.
pub const MAX_CHUNKS: usize = 512;
/// A recorder's chunks are no further apart than this, and keep to the clock within the second figure.
const MAX_INTERVAL_SECONDS: f64 = 0.3;
const MAX_DRIFT_SECONDS: f64 = 0.04;

pub struct Chunk {
    pub samples: Vec<f32>,
    pub header_rate: Option<PcmRate>,
    pub arrived: Instant,
}

/// The channel closes when stdin does. No chunk is empty.
pub fn read_stdin() -> Receiver<Result<Chunk>> {
    let (sender, chunks) = sync_channel(MAX_CHUNKS);
    std::thread::spawn(move || {
        if let Err(cause) = forward(&sender) {
            drop(sender.send(Err(anyhow!("stdin: {cause}"))));
        }
    });
    chunks
}

fn forward(sender: &SyncSender<Result<Chunk>>) -> Result<()> {
    let (mut decoder, mut bytes) = (PcmDecoder::default(), [0; READ_BYTES]);
    loop {
        let samples = match std::io::stdin().read(&mut bytes) {
            Ok(0) => break,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            count => decoder.push(&bytes[..count?])?,
        };
        let chunk = Chunk { samples, header_rate: decoder.header_rate(), arrived: Instant::now() };
        if !chunk.samples.is_empty() && sender.send(Ok(chunk)).is_err() {
            return Ok(());
        }
    }
    if decoder.is_mid_sample() {
        note("Warning: stdin ended in the middle of a sample, so its last byte is left out.");
    }
    Ok(())
}

/// Whether these chunks came in real time and still come, as a microphone's do. Playing such a
/// backlog would leave the face behind the voice for good.
pub fn is_live_backlog(chunks: &[Chunk], rate: PcmRate, now: Instant) -> bool {
    let [first, later @ .., last] = chunks else { return false };
    let seconds = later.iter().chain([last]).map(|chunk| chunk.samples.len()).sum::<usize>() as f64
        / rate.per_second();
    let [spread, age] =
        [last.arrived - first.arrived, now - last.arrived].map(|time| time.as_secs_f64());
    // A full queue holds up the recorder, so its last chunk may be old.
    let is_still_coming = age < MAX_INTERVAL_SECONDS || chunks.len() >= MAX_CHUNKS;
    is_still_coming
        && spread > 0.9 * seconds
        && (seconds - spread).abs() < MAX_DRIFT_SECONDS.max(0.02 * seconds)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_sound_that_keeps_time_is_a_live_backlog() {
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        // Each case has a count of 100 ms chunks, the time between them, and the time now.
        let cases = [
            (9, 100, 850, true),
            (9, 70, 600, false),
            (600, 100, 99_000, true),
            (9, 1, 850, false),
            (3, 1, 10, false),
            (4, 100, 850, false),
            (1, 100, 50, false),
        ];
        for (count, interval, now, expected) in cases {
            let chunk = |n: u64| Chunk {
                samples: vec![0.0; 800],
                header_rate: None,
                arrived: at(n * interval),
            };
            let chunks = Vec::from_iter((0..count).map(chunk));
            assert_eq!(
                is_live_backlog(&chunks, 8000.try_into().unwrap(), at(now)),
                expected,
                "{count}, {interval}"
            );
        }
    }
}
