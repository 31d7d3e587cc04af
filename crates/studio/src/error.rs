//! Error responses, and reading a request's body within a size limit.

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

pub(crate) const MAX_JSON_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct ApiError {
    pub status: StatusCode,
    pub message: String,
    /// Whether the request is a promotion that would succeed with `anyway`.
    needs_anyway: bool,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), needs_anyway: false }
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        let message = format!("the studio failed ({cause}). Start it again");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }
}

impl From<alive_motion::MotionError> for ApiError {
    fn from(error: alive_motion::MotionError) -> Self {
        use alive_motion::MotionError::*;
        match error {
            Project(error) => error.into(),
            NoCheckpoint { .. } => Self::not_found(error),
            EmptyText { what, .. } => Self::bad_request(format!("the text is empty. Say {what}")),
            EmptyRecord { .. } | RecordCreatorMismatch { .. } => Self::bad_request(error),
            Unfit { objections, .. } => {
                Self { needs_anyway: true, ..Self::new(StatusCode::CONFLICT, objections.join(" ")) }
            }
            StalePage { review, .. } => Self::new(
                StatusCode::CONFLICT,
                format!(
                    "The {review} review has changed since this page was loaded. Nothing was recorded."
                ),
            ),
            UnseenDecision { review, .. } => Self::new(
                StatusCode::CONFLICT,
                format!(
                    "Someone decided the {review} review after this page was loaded. Nothing was recorded."
                ),
            ),
            _ => Self::new(StatusCode::CONFLICT, error),
        }
    }
}

impl From<alive_project::ProjectError> for ApiError {
    fn from(error: alive_project::ProjectError) -> Self {
        match error {
            alive_project::ProjectError::NoProfile { .. } => Self::not_found(error),
            _ => Self::new(StatusCode::CONFLICT, error),
        }
    }
}

impl From<alive_release::ReleaseError> for ApiError {
    fn from(error: alive_release::ReleaseError) -> Self {
        Self::new(StatusCode::CONFLICT, error)
    }
}

impl From<alive_live::LiveError> for ApiError {
    fn from(error: alive_live::LiveError) -> Self {
        Self::bad_request(error)
    }
}

impl From<alive_controls::StackError> for ApiError {
    fn from(error: alive_controls::StackError) -> Self {
        Self::bad_request(error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut body = serde_json::json!({"error": self.message});
        if self.needs_anyway {
            body["needs_anyway"] = true.into();
        }
        (self.status, Json(body)).into_response()
    }
}

pub(crate) async fn read_bytes(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    let too_large = || {
        let message =
            format!("the upload is over {} MiB, or was cut off. Send it in parts", limit >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if axum::body::HttpBody::size_hint(&body).lower() > limit as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, limit).await.map_err(|_| too_large())
}

pub(crate) fn invalid_json(cause: serde_json::Error) -> ApiError {
    ApiError::bad_request(format!("the request is not understood ({cause}). See docs/studio.md"))
}

pub(crate) async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, ApiError> {
    serde_json::from_slice(&read_bytes(body, MAX_JSON_BYTES).await?).map_err(invalid_json)
}
