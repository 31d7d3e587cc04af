//! Prints each frame as soon as it is known, or sends frames in real time.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use alive_live::{
    LipFrame, LipStream, Performer, Playback, Sender, StreamSettings, look_ahead_ms, on_one_core,
};
use alive_media::{FrameRate, PcmRate};
use alive_release::Inference;
use anyhow::{Result, bail};
use serde_json::json;

use super::input::{Chunk, MAX_CHUNKS, is_live_backlog, read_stdin};
use crate::arguments::{Stream, usage_error};
use crate::context::Context;
use crate::output::note;
use crate::progress::Progress;

/// Sound is read this far ahead of its playback.
const READ_AHEAD_SECONDS: f64 = 5.0;
/// Playback is looked after at least this often, whatever the frame rate.
const TICK: Duration = Duration::from_millis(10);

/// The sound on stdin, and how to start a stream once its rate is known.
struct Source<'a> {
    chunks: Receiver<Result<Chunk>>,
    inference: &'a Inference<'a>,
    arguments: &'a Stream,
    frame_rate: FrameRate,
}

pub fn run(context: &Context, arguments: Stream) -> Result<()> {
    if std::io::stdin().is_terminal() {
        usage_error(
            "nothing is piped in. Put a recorder or a speech program first, as in `arecord -q -f S16_LE -r 16000 | alive stream`",
        );
    }
    let chunks = read_stdin();
    let (model, stand_in) = arguments.face.load(context)?;
    let shown = stand_in.as_ref().map_or(&model, |stand_in| &stand_in.model);
    let senders = arguments.to.iter().map(|target| Sender::new(target.clone(), shown));
    let senders = senders.collect::<Result<Vec<_>, _>>()?;
    let life = (!arguments.no_life).then(|| arguments.life_arguments.options(None));
    let performer = Performer::new(&model, stand_in.as_ref(), life.as_ref())?;
    let progress = Progress::for_base();
    let inference = &model.inference(None, &|event| progress.show(event))?;
    drop(progress);
    let default_rate = if senders.is_empty() { 30.0 } else { 60.0 };
    let frame_rate = arguments.fps.unwrap_or(default_rate.try_into().expect("a valid rate"));
    let source = Source { chunks, inference, arguments: &arguments, frame_rate };
    note(format!(
        "Listening, with a look-ahead of {} ms.",
        look_ahead_ms(inference, arguments.lookahead_ms)?
    ));
    match senders.is_empty() {
        true => on_one_core(move || print_frames(&source, performer)),
        false => on_one_core(move || send_frames(&source, performer, senders)),
    }
}

impl<'a> Source<'a> {
    fn sample_rate(&self, first: &Chunk) -> Result<PcmRate> {
        match (first.header_rate, self.arguments.rate) {
            (Some(header), Some(given)) if header != given => {
                note(format!(
                    "Warning: the WAV header on stdin says {} Hz, which is used in place of --rate.",
                    header.hertz()
                ));
                Ok(header)
            }
            (Some(rate), _) | (_, Some(rate)) => Ok(rate),
            (None, None) => bail!(
                "stdin: has no WAV header, so its sample rate is not known. Give it with --rate"
            ),
        }
    }

    fn open(&self, sample_rate: PcmRate) -> Result<LipStream<'a>> {
        let (frame_rate, look_ahead) = (self.frame_rate, self.arguments.lookahead_ms);
        Ok(LipStream::new(self.inference, StreamSettings { sample_rate, frame_rate, look_ahead })?)
    }
}

fn warn_of_no_sound() {
    note("Warning: stdin ended without any sound. Check the program that is piped in.");
}

fn print_frames(source: &Source, mut performer: Performer) -> Result<()> {
    let Some(first) = source.chunks.recv().ok().transpose()? else {
        warn_of_no_sound();
        return Ok(());
    };
    let mut stream = source.open(source.sample_rate(&first)?)?;
    for chunk in [Ok(first)].into_iter().chain(&source.chunks).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => stream.push(&chunk?.samples),
            None => stream.end(),
        }
        while let Some(frame) = stream.next_frame()? {
            let seconds = (frame.seconds * 1e6).round() / 1e6;
            let line =
                json!({"seconds": seconds, "weights": performer.perform(frame)?.weights_json()});
            match std::io::stdout().write_all(format!("{line}\n").as_bytes()) {
                // The reader has all that it wants, as with `| head`.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
                Err(cause) => {
                    bail!("stdout: cannot be written ({cause}). Check the free disk space")
                }
                Ok(()) => {}
            }
        }
    }
    Ok(())
}

/// Performs frames against the clock, and sends them.
struct Broadcast<'a> {
    performer: Performer<'a>,
    /// Each sender, and whether the user has been told that it fails.
    senders: Vec<(Sender, bool)>,
    resting: Vec<f32>,
    rate: FrameRate,
    started: Instant,
    next_frame: u32,
}

impl Broadcast<'_> {
    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Sends a frame and returns true if one is due, and otherwise sleeps a little.
    fn send_or_wait(&mut self, playback: Option<&Playback>) -> Result<bool> {
        let early = self.rate.seconds(self.next_frame) - self.now();
        if early > 0.0 {
            std::thread::sleep(TICK.min(Duration::from_secs_f64(early)));
            return Ok(false);
        }
        // After a stall, the frames that were missed are left out.
        let number = self.next_frame.max((self.now() * self.rate.per_second()) as u32);
        let mut controls = self.resting.clone();
        playback.iter().for_each(|playback| playback.blend_into(&mut controls));
        let (seconds, is_speaking) =
            (self.rate.seconds(number), playback.is_some_and(Playback::is_speaking));
        let frame = self.performer.perform(LipFrame { seconds, controls, is_speaking })?;
        for (sender, is_reported) in &mut self.senders {
            if let Err(cause) = sender.send(&frame, number, self.rate)
                && !std::mem::replace(is_reported, true)
            {
                note(format!(
                    "Warning: nobody is listening at {} ({cause}). Frames are still sent, so start the receiver when you like.",
                    sender.target
                ));
            }
        }
        self.next_frame = number + 1;
        Ok(true)
    }
}

fn send_frames(source: &Source, performer: Performer, senders: Vec<Sender>) -> Result<()> {
    let mut broadcast = Broadcast {
        performer,
        senders: senders.into_iter().map(|sender| (sender, false)).collect(),
        resting: source.inference.model().resting_controls(),
        rate: source.frame_rate,
        started: Instant::now(),
        next_frame: 0,
    };
    let first = loop {
        match source.chunks.try_recv() {
            Ok(chunk) => break chunk,
            Err(TryRecvError::Empty) => broadcast.send_or_wait(None)?,
            Err(TryRecvError::Disconnected) => {
                warn_of_no_sound();
                return Ok(());
            }
        };
    };
    let backlog = [first].into_iter().chain(source.chunks.try_iter()).take(MAX_CHUNKS);
    let backlog = backlog.collect::<Result<Vec<_>>>()?;
    let sample_rate = source.sample_rate(&backlog[0])?;
    let (mut playback, worker) = Playback::new(source.open(sample_rate)?);
    if is_live_backlog(&backlog, sample_rate, Instant::now()) {
        // More may have been waiting in the pipe.
        std::thread::sleep(TICK);
        source.chunks.try_iter().try_for_each(|chunk| chunk.map(drop))?;
        let seconds = backlog[0].arrived.elapsed().as_secs_f64();
        note(format!(
            "The sound is live, so the {seconds:.1} s that came while the model loaded are skipped."
        ));
    } else {
        backlog.iter().for_each(|chunk| playback.push(&chunk.samples, broadcast.now()));
    }
    std::thread::scope(|scope| {
        scope.spawn(|| worker.run());
        play(playback, &source.chunks, &mut broadcast)
    })
}

/// Returns once stdin has ended, all of it has been played, and the resting mouth has been sent.
fn play(
    mut playback: Playback,
    chunks: &Receiver<Result<Chunk>>,
    broadcast: &mut Broadcast,
) -> Result<()> {
    loop {
        while playback.unplayed_seconds() < READ_AHEAD_SECONDS {
            match chunks.try_recv() {
                Ok(chunk) => playback.push(&chunk?.samples, broadcast.now()),
                Err(error) => {
                    (error == TryRecvError::Disconnected).then(|| playback.end());
                    break;
                }
            }
        }
        playback.tick(broadcast.now(), 0.0)?;
        if broadcast.send_or_wait(Some(&playback))?
            && playback.is_finished()
            && playback.is_at_rest()
        {
            return Ok(());
        }
    }
}
