//! The routes of a live face, and its socket.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;

use crate::creators::Answer;
use crate::live::{Live, locked};
use crate::refusal::{MAX_JSON_BYTES, bytes_of, json_of, not_understood};
use crate::{Refusal, Shared, in_the_background};

const MAX_SOUND_BYTES: usize = 32 << 20;
/// That wait for a client who is not reading. Later ones are dropped.
const MAX_REPLIES: usize = 1024;
/// A client that takes nothing for this long is let go.
const PATIENCE: Duration = Duration::from_secs(60);

/// The face that a route names. It is brought to life by the first request for it.
struct Named(Arc<Live>);

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/faces/{name}", get(async |Named(live)| Json(live.facts())))
        .route(
            "/api/faces/{name}/mesh",
            get(async |Named(live)| in_the_background(move || Ok(live.mesh())).await),
        )
        .route(
            "/api/faces/{name}/frame",
            get(async |Named(live)| ([(CONTENT_TYPE, "application/json")], live.last_frame())),
        )
        .route("/api/faces/{name}/commands", post(command))
        .route("/api/faces/{name}/speech", post(speak))
        .route("/api/faces/{name}/speech/{id}", get(sound))
        .route("/api/faces/{name}/socket", get(socket))
}

impl FromRequestParts<Arc<Shared>> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Answer<Self> {
        let named =
            RawPathParams::from_request_parts(parts, shared).await.map_err(Refusal::not_found)?;
        let (creator, shared) =
            (shared.creator(named.iter().next().map_or("", |own| own.1))?, shared.clone());
        in_the_background(move || {
            let known = {
                let mut faces = locked(&shared.faces);
                faces.retain(|_, live| !live.is_retired());
                faces.get(&creator.name).cloned()
            };
            // Loaded outside the lock, so that the other faces go on answering.
            let live = known.map_or_else(|| Live::start(creator.clone()), Ok)?;
            Ok(Self(locked(&shared.faces).entry(creator.name).or_insert(live).clone()))
        })
        .await
    }
}

async fn command(Named(live): Named, body: Body) -> Answer {
    live.obey(json_of(body).await?).map(Json)
}

async fn speak(Named(live): Named, body: Body) -> Answer {
    live.say(bytes_of(body, MAX_SOUND_BYTES).await?).await.map(Json)
}

async fn sound(Named(live): Named, named: RawPathParams) -> Answer<impl IntoResponse> {
    let wav = named.iter().last().and_then(|own| live.sound_of(own.1.parse().ok()?));
    Ok((
        [(CONTENT_TYPE, "audio/wav")],
        wav.ok_or_else(|| Refusal::not_found("no line of that number is waiting or being spoken"))?,
    ))
}

async fn socket(Named(live): Named, upgrade: WebSocketUpgrade) -> Response {
    upgrade
        .max_message_size(MAX_SOUND_BYTES)
        .max_frame_size(MAX_SOUND_BYTES)
        .on_upgrade(|socket| converse(live, socket))
}

/// Each client has its own place in the frames, so that none can hold up another. And it is heard
/// even while it reads nothing, as an agent does while it thinks.
async fn converse(live: Arc<Live>, socket: WebSocket) {
    let ((mut to_client, mut from_client), (replies, mut waiting)) =
        (socket.split(), mpsc::channel(MAX_REPLIES));
    let listen = async {
        while let Some(Ok(message)) = from_client.next().await {
            match message {
                Message::Text(text) => drop(replies.try_send(obey(&live, text.into()))),
                Message::Binary(sound) => {
                    let (said, replies) = (live.say(sound), replies.clone());
                    tokio::spawn(async move { replies.try_send(reply(Value::Null, said.await)) });
                }
                _ => {}
            }
        }
    };
    let talk = async {
        let mut frames = live.subscribe();
        loop {
            let message = tokio::select! {
                biased;
                Some(text) = waiting.recv() => Message::text(text),
                frame = frames.recv() => match frame {
                    Ok(text) if !live.is_retired() => Message::Text(text),
                    Err(RecvError::Lagged(_)) => continue,
                    _ => Message::Close(None),
                },
            };
            let is_last = matches!(message, Message::Close(_));
            if !matches!(tokio::time::timeout(PATIENCE, to_client.send(message)).await, Ok(Ok(())))
                || is_last
            {
                break;
            }
        }
    };
    tokio::select! {
        () = listen => {}
        () = talk => {}
    }
}

fn obey(live: &Live, text: Bytes) -> String {
    if text.len() > MAX_JSON_BYTES {
        return reply(
            Value::Null,
            Err(Refusal::wrong(format!(
                "the command is over {} MiB. Send less",
                MAX_JSON_BYTES >> 20
            ))),
        );
    }
    let mut written = serde_json::from_slice::<Value>(&text);
    let id =
        written.as_mut().ok().and_then(|own| own.as_object_mut()?.remove("id")).unwrap_or_default();
    reply(
        id,
        written
            .and_then(serde_json::from_value)
            .map_err(not_understood)
            .and_then(|command| live.obey(command)),
    )
}

fn reply(id: Value, outcome: Answer<Value>) -> String {
    let (kind, mut all) = outcome
        .map_or_else(|refusal| ("error", json!({"error": refusal.message})), |all| ("done", all));
    (all["type"], all["id"]) = (kind.into(), id);
    all.to_string()
}
