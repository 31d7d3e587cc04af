//! The streams of a live face. One plays at a time, and one that has run dry makes way for others.

use alive_live::Playback;
use serde_json::{Value, json};
use tokio::sync::oneshot;

const MAX_UNPLAYED_SECONDS: f64 = 300.0;
const MAX_STREAMS: usize = 64;

/// Gets the message that tells a stream's client how it finished.
pub(crate) type OnFinish = oneshot::Sender<Value>;

struct Stream {
    id: u64,
    playback: Playback,
    /// This is `None` once the stream has finished, while its mouth fades out.
    on_finish: Option<OnFinish>,
}

#[derive(Default)]
pub(crate) struct Streams(Vec<Stream>);

impl Stream {
    fn finish(&mut self, is_interrupted: bool) {
        self.playback.interrupt();
        let played = self.playback.played_seconds();
        self.tell(json!({"type": "finished", "speech": self.id, "played": played, "interrupted": is_interrupted}));
    }

    fn tell(&mut self, message: Value) {
        // The client may have left.
        drop(self.on_finish.take().map(|sender| sender.send(message)));
    }
}

impl Streams {
    pub fn add(&mut self, id: u64, playback: Playback, on_finish: OnFinish) {
        self.0.push(Stream { id, playback, on_finish: Some(on_finish) });
    }

    pub fn playback(&mut self, id: u64) -> Option<&mut Playback> {
        self.0.iter_mut().find(|stream| stream.id == id).map(|stream| &mut stream.playback)
    }

    fn playbacks(&self) -> impl Iterator<Item = &Playback> {
        self.0.iter().map(|stream| &stream.playback)
    }

    pub fn busy_until(&self) -> f64 {
        self.playbacks().filter_map(Playback::busy_until).fold(0.0, f64::max)
    }

    pub fn is_speaking(&self) -> bool {
        self.playbacks().any(Playback::is_speaking)
    }

    /// Lists each unfinished stream's number and playback.
    pub fn unfinished(&self) -> impl Iterator<Item = (u64, &Playback)> {
        let unfinished = self.0.iter().filter(|stream| stream.on_finish.is_some());
        unfinished.map(|stream| (stream.id, &stream.playback))
    }

    /// Whether clients must wait before they send more sound, or before they begin another stream.
    pub fn is_full(&self, is_for_new_stream: bool) -> bool {
        self.playbacks().map(Playback::unplayed_seconds).sum::<f64>() > MAX_UNPLAYED_SECONDS
            || (is_for_new_stream && self.unfinished().count() >= MAX_STREAMS)
    }

    /// Lists each running stream's number, its origin and the seconds that it has received.
    pub fn running(&self) -> impl Iterator<Item = (u64, f64, f64)> {
        self.0.iter().filter_map(|Stream { id, playback, .. }| {
            Some((*id, playback.origin()?, playback.received_seconds()))
        })
    }

    pub fn interrupt_all(&mut self) {
        self.0.iter_mut().for_each(|stream| stream.finish(true));
    }

    /// Returns the number and length of a stream that finishes now. None starts before `lines_end`.
    pub fn tick(&mut self, now: f64, lines_end: f64) -> Option<(u64, f64)> {
        let mut finished = None;
        for index in 0..self.0.len() {
            let is_behind = self.playbacks().take(index).any(Playback::is_about_to_start);
            let not_before =
                if is_behind { f64::INFINITY } else { lines_end.max(self.busy_until()) };
            let stream = &mut self.0[index];
            if let Err(error) = stream.playback.tick(now, not_before) {
                stream.tell(json!({"type": "error", "id": null, "speech": stream.id, "error": error.to_string()}));
                stream.playback.interrupt();
            } else if stream.playback.is_finished() && stream.on_finish.is_some() {
                stream.finish(false);
                finished = Some((stream.id, stream.playback.played_seconds()));
            }
        }
        self.0.retain(|stream| stream.on_finish.is_some() || !stream.playback.is_at_rest());
        finished
    }

    pub fn blend_into(&self, controls: &mut [f32]) {
        self.playbacks().for_each(|playback| playback.blend_into(controls));
    }
}
