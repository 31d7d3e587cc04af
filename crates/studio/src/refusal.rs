//! Saying no: a status and one message. And reading a request's body, within a limit.

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

pub(crate) const MAX_JSON_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn wrong(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn fault(cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("the studio failed ({cause}). Start it again"),
        )
    }
}

impl From<alive_recipe::Error> for Refusal {
    fn from(error: alive_recipe::Error) -> Self {
        use alive_recipe::Error::*;
        match error {
            NoProfile { .. } | NoCheckpoint { .. } => Self::not_found(error),
            EmptyText { what, .. } => Self::wrong(format!("the text is empty. Say {what}")),
            EmptyRecord { .. } | OthersRecord { .. } => Self::wrong(error),
            _ => Self::new(StatusCode::CONFLICT, error),
        }
    }
}

impl From<alive_controls::StackError> for Refusal {
    fn from(error: alive_controls::StackError) -> Self {
        Self::wrong(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(serde_json::json!({"error": self.message}))).into_response()
    }
}

pub(crate) async fn bytes_of(body: Body, most: usize) -> Result<Bytes, Refusal> {
    let too_large = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the upload is over {} MiB, or was cut off. Send it in parts", most >> 20),
        )
    };
    if axum::body::HttpBody::size_hint(&body).lower() > most as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, most).await.map_err(|_| too_large())
}

pub(crate) fn not_understood(cause: serde_json::Error) -> Refusal {
    Refusal::wrong(format!("the request is not understood ({cause}). See docs/studio.md"))
}

pub(crate) async fn json_of<T: DeserializeOwned>(body: Body) -> Result<T, Refusal> {
    serde_json::from_slice(&bytes_of(body, MAX_JSON_BYTES).await?).map_err(not_understood)
}
