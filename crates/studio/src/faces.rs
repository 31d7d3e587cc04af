//! The routes of a live face.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{FromRequestParts, RawPathParams, RawQuery};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};

use crate::error::{ApiError, read_bytes, read_json};
use crate::live::{LiveFace, locked};
use crate::shared::{ApiResult, Shared, run_blocking};
use crate::socket::serve_client;

const MAX_AUDIO_BYTES: usize = 32 << 20;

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
        let name = params.iter().next().map_or("", |(_, name)| name).to_owned();
        let shared = shared.clone();
        run_blocking(move || {
            let existing = {
                let mut faces = locked(&shared.faces);
                faces.retain(|_, live| !live.is_retired());
                faces.get(&name).cloned()
            };
            // The face is loaded outside the lock, so that the other faces keep answering.
            let live = match (existing, shared.options.guest.as_ref()) {
                (Some(live), _) => live,
                (_, Some(guest)) if guest.creator.as_str() == name => {
                    LiveFace::start(guest.clone(), None)?
                }
                _ => LiveFace::of_creator(&shared.creator(&name)?)?,
            };
            Ok(Self(locked(&shared.faces).entry(name).or_insert(live).clone()))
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

async fn socket(
    NamedFace(live): NamedFace,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> ApiResult<Response> {
    let with_weights =
        match query.unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("weights=")) {
            None => false,
            Some("arkit") => true,
            Some(_) => {
                return Err(ApiError::bad_request(
                    "there are no such weights. Ask for weights=arkit",
                ));
            }
        };
    let upgrade = upgrade.max_message_size(MAX_AUDIO_BYTES).max_frame_size(MAX_AUDIO_BYTES);
    Ok(upgrade.on_upgrade(move |socket| serve_client(live, socket, with_weights)))
}
