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

use crate::error::{ApiError, MAX_JSON_BYTES, invalid_json, read_bytes, read_json};
use crate::live::{LiveFace, locked};
use crate::shared::{ApiResult, Shared, run_blocking};

const MAX_AUDIO_BYTES: usize = 32 << 20;
/// At most this many replies are queued for a client that is not reading. Later ones are dropped.
const MAX_REPLIES: usize = 1024;
/// A client that reads nothing for this long is disconnected.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);

/// Extracts the live face that a route names, and starts that face on the first request.
struct NamedFace(Arc<LiveFace>);

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/faces/{name}", get(async |NamedFace(live)| Json(live.info())))
        .route(
            "/api/faces/{name}/mesh",
            get(async |NamedFace(live)| run_blocking(move || Ok(live.mesh())).await),
        )
        .route(
            "/api/faces/{name}/frame",
            get(async |NamedFace(live)| ([(CONTENT_TYPE, "application/json")], live.last_frame())),
        )
        .route("/api/faces/{name}/commands", post(command))
        .route("/api/faces/{name}/speech", post(speak))
        .route("/api/faces/{name}/speech/{id}", get(audio))
        .route("/api/faces/{name}/socket", get(socket))
}

impl FromRequestParts<Arc<Shared>> for NamedFace {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> ApiResult<Self> {
        let params =
            RawPathParams::from_request_parts(parts, shared).await.map_err(ApiError::not_found)?;
        let creator = shared.creator(params.iter().next().map_or("", |(_, name)| name))?;
        let shared = shared.clone();
        run_blocking(move || {
            let existing = {
                let mut faces = locked(&shared.faces);
                faces.retain(|_, live| !live.is_retired());
                faces.get(&creator.name).cloned()
            };
            // The face is loaded outside the lock, so that the other faces keep answering.
            let live = existing.map_or_else(|| LiveFace::start(creator.clone()), Ok)?;
            Ok(Self(locked(&shared.faces).entry(creator.name).or_insert(live).clone()))
        })
        .await
    }
}

async fn command(NamedFace(live): NamedFace, body: Body) -> ApiResult {
    live.execute(read_json(body).await?).map(Json)
}

async fn speak(NamedFace(live): NamedFace, body: Body) -> ApiResult {
    live.say(read_bytes(body, MAX_AUDIO_BYTES).await?).await.map(Json)
}

async fn audio(NamedFace(live): NamedFace, params: RawPathParams) -> ApiResult<impl IntoResponse> {
    let wav = params.iter().last().and_then(|(_, id)| live.line_audio(id.parse().ok()?));
    let missing = || ApiError::not_found("no line with that id is waiting or being spoken");
    Ok(([(CONTENT_TYPE, "audio/wav")], wav.ok_or_else(missing)?))
}

async fn socket(NamedFace(live): NamedFace, upgrade: WebSocketUpgrade) -> Response {
    upgrade
        .max_message_size(MAX_AUDIO_BYTES)
        .max_frame_size(MAX_AUDIO_BYTES)
        .on_upgrade(|socket| serve_client(live, socket))
}

/// Serves one client. Clients read the frame stream independently, so none can block another.
/// A client's commands are handled even while it is too busy to read frames.
async fn serve_client(live: Arc<LiveFace>, socket: WebSocket) {
    let ((mut to_client, mut from_client), (replies, mut reply_queue)) =
        (socket.split(), mpsc::channel(MAX_REPLIES));
    let receive = async {
        while let Some(Ok(message)) = from_client.next().await {
            match message {
                Message::Text(text) => drop(replies.try_send(execute(&live, text.into()))),
                Message::Binary(audio) => {
                    let (result, replies) = (live.say(audio), replies.clone());
                    tokio::spawn(async move { replies.try_send(reply(Value::Null, result.await)) });
                }
                _ => {}
            }
        }
    };
    let send = async {
        let mut frames = live.subscribe();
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
}

fn execute(live: &LiveFace, text: Bytes) -> String {
    if text.len() > MAX_JSON_BYTES {
        let message = format!("the command is over {} MiB. Send less", MAX_JSON_BYTES >> 20);
        return reply(Value::Null, Err(ApiError::bad_request(message)));
    }
    let mut parsed = serde_json::from_slice::<Value>(&text);
    let id = parsed.as_mut().ok().and_then(|json| json.as_object_mut()?.remove("id"));
    let command = parsed.and_then(serde_json::from_value).map_err(invalid_json);
    reply(id.unwrap_or_default(), command.and_then(|command| live.execute(command)))
}

fn reply(id: Value, outcome: ApiResult<Value>) -> String {
    let (kind, mut body) = outcome
        .map_or_else(|error| ("error", json!({"error": error.message})), |body| ("done", body));
    (body["type"], body["id"]) = (kind.into(), id);
    body.to_string()
}
