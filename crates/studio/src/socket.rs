//! Serves one client of a live face's WebSocket.

use std::sync::Arc;
use std::time::Duration;

use alive_live::{LookAhead, StreamSettings};
use alive_media::{PcmDecoder, PcmRate, starts_like_a_file};
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{mpsc, oneshot};

use crate::commands::Command;
use crate::error::{ApiError, MAX_JSON_BYTES, invalid_json};
use crate::live::LiveFace;
use crate::shared::ApiResult;
use crate::speech_queue::frame_rate;

/// At most this many replies are queued for a client that is not reading. Later ones are dropped.
const MAX_REPLIES: usize = 1024;
/// A client that reads nothing for this long is disconnected.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

/// The commands that only a socket can send, because a stream belongs to one.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
enum StreamCommand {
    Begin { rate: PcmRate, lookahead_ms: Option<LookAhead> },
    End {},
}

struct OpenStream {
    id: u64,
    rate: PcmRate,
    /// This is `None` after a chunk was refused. The rest are then ignored.
    decoder: Option<PcmDecoder>,
}

struct Client {
    live: Arc<LiveFace>,
    replies: mpsc::Sender<String>,
    /// While there is one, binary messages are its chunks. Otherwise they are audio files.
    stream: Option<OpenStream>,
    /// Whether the last stream was interrupted or refused, so that its chunks may still come.
    expects_strays: bool,
}

/// Clients read the frame stream independently, so none can block another.
/// A client's commands are handled even while it is too busy to read frames.
pub(crate) async fn serve_client(live: Arc<LiveFace>, socket: WebSocket, with_weights: bool) {
    let ((mut to_client, mut from_client), (replies, mut reply_queue)) =
        (socket.split(), mpsc::channel(MAX_REPLIES));
    let mut client = Client { live: live.clone(), replies, stream: None, expects_strays: false };
    let receive = async {
        while let Some(Ok(message)) = from_client.next().await {
            match message {
                Message::Text(text) => client.on_text(text.into()).await,
                Message::Binary(bytes) => client.on_binary(bytes).await,
                _ => {}
            }
        }
    };
    let send = async {
        let mut frames = live.subscribe(with_weights);
        loop {
            let message = tokio::select! {
                biased;
                Some(text) = reply_queue.recv() => Message::text(text),
                frame = frames.recv() => match frame {
                    Ok(text) if !live.is_retired() => Message::Text(text),
                    Err(RecvError::Lagged(_)) => continue,
                    _ => Message::Close(None),
                },
            };
            let is_last = matches!(message, Message::Close(_));
            let result = tokio::time::timeout(SEND_TIMEOUT, to_client.send(message)).await;
            if is_last || !matches!(result, Ok(Ok(()))) {
                break;
            }
        }
    };
    tokio::select! {
        () = receive => {}
        () = send => {}
    }
    client.end_stream();
}

impl Client {
    async fn on_text(&mut self, text: Bytes) {
        let mut parsed = match text.len() > MAX_JSON_BYTES {
            true => Err(ApiError::bad_request(format!(
                "the command is over {} MiB. Send less",
                MAX_JSON_BYTES >> 20
            ))),
            false => serde_json::from_slice::<Value>(&text).map_err(invalid_json),
        };
        let id = parsed.as_mut().ok().and_then(|json| json.as_object_mut()?.remove("id"));
        let outcome = async { self.execute(parsed?).await }.await;
        drop(self.replies.try_send(reply(id.unwrap_or_default(), outcome)));
    }

    async fn execute(&mut self, command: Value) -> ApiResult<Value> {
        if command["type"] != "begin" && command["type"] != "end" {
            let command = serde_json::from_value(command).map_err(invalid_json)?;
            self.expects_strays |=
                self.stream.take_if(|_| matches!(command, Command::Hush {})).is_some();
            return self.live.execute(command);
        }
        let ended = self.end_stream();
        self.expects_strays = command["type"] == "begin";
        let command = serde_json::from_value(command).map_err(invalid_json)?;
        let StreamCommand::Begin { rate, lookahead_ms } = command else {
            return Ok(json!({"speech": ended}));
        };
        let settings = StreamSettings {
            sample_rate: rate,
            frame_rate: frame_rate(),
            look_ahead: lookahead_ms,
        };
        let ((on_finish, finished), replies) = (oneshot::channel(), self.replies.clone());
        self.live.wait_for_room(true).await;
        let (id, lookahead_ms) = self.live.begin(settings, on_finish).await?;
        tokio::spawn(async move { replies.send(finished.await.ok()?.to_string()).await.ok() });
        self.stream = Some(OpenStream { id, rate, decoder: Some(PcmDecoder::default()) });
        Ok(json!({"speech": id, "lookahead_ms": lookahead_ms}))
    }

    /// What the stream has received still plays. Returns its number.
    fn end_stream(&mut self) -> Option<u64> {
        let id = self.stream.take()?.id;
        self.live.with_stream(id, |playback, _| playback.end());
        Some(id)
    }

    async fn on_binary(&mut self, bytes: Bytes) {
        let (live, replies) = (&self.live, self.replies.clone());
        let Some(stream) = &mut self.stream else {
            if !self.expects_strays || starts_like_a_file(&bytes) {
                let result = live.say(bytes);
                tokio::spawn(async move { replies.try_send(reply(Value::Null, result.await)) });
            }
            return;
        };
        // The socket is not read meanwhile, which holds up the sender.
        live.wait_for_room(false).await;
        match stream.decode(&bytes) {
            Ok(samples) => {
                live.with_stream(stream.id, |playback, now| playback.push(&samples, now));
            }
            Err(cause) => {
                stream.decoder = None;
                drop(replies.try_send(reply(
                    Value::Null,
                    Err(ApiError::bad_request(format!("the stream {cause}"))),
                )));
            }
        }
    }
}

impl OpenStream {
    fn decode(&mut self, bytes: &[u8]) -> Result<Vec<f32>, String> {
        let Some(decoder) = &mut self.decoder else { return Ok(Vec::new()) };
        let samples = decoder.push(bytes).map_err(|cause| cause.to_string())?;
        match decoder.header_rate().filter(|&rate| rate != self.rate) {
            Some(rate) => Err(format!(
                "has a WAV header that says {} Hz. Begin it with that rate",
                rate.hertz()
            )),
            None => Ok(samples),
        }
    }
}

fn reply(id: Value, outcome: ApiResult<Value>) -> String {
    let (kind, mut body) = outcome
        .map_or_else(|error| ("error", json!({"error": error.message})), |body| ("done", body));
    (body["type"], body["id"]) = (kind.into(), id);
    body.to_string()
}
