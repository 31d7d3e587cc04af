//! Blocks requests from other sites, because a browser lets any page send requests to localhost.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::error::ApiError;
use crate::shared::Shared;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; media-src blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    // This hides the URL's token from other sites. `no-referrer` would also hide the `Origin`
    // header, which `authorise` needs.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) async fn check(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match authorise(&request, &shared.token) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn authorise(request: &Request, token: &str) -> Result<(), ApiError> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Any other host name suggests DNS rebinding. The port is not checked, as it may be forwarded.
    let host = header(HOST).unwrap_or_default();
    if !["127.0.0.1", "localhost"].contains(&host.split(':').next().unwrap_or_default()) {
        let message = "the studio answers only as 127.0.0.1 or localhost. Use the printed address";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    } else if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        let message = "another site's page may not use the studio";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    let query = request.uri().query().unwrap_or_default();
    let query_token = query.split('&').find_map(|pair| pair.strip_prefix("token="));
    let sent_token = header(AUTHORIZATION)
        .and_then(|value| value.strip_prefix("Bearer "))
        .or(query_token)
        .unwrap_or_default();
    // Every byte is compared, so that timing does not reveal the token.
    let is_valid = sent_token.len() == token.len()
        && sent_token.bytes().zip(token.bytes()).fold(0, |diff, (a, b)| diff | (a ^ b)) == 0;
    let is_public = request.uri().path() == "/" || request.uri().path().starts_with("/assets/");
    if is_valid || is_public {
        return Ok(());
    }
    let message =
        "the token is missing or wrong. Use the whole address that `alive studio` printed";
    Err(ApiError::new(StatusCode::UNAUTHORIZED, message))
}
