//! Blocks requests from other sites, because a browser lets any page send requests to localhost.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::error::{ApiError, read_json};
use crate::live::locked;
use crate::shared::{ApiResult, Shared};

pub(crate) const LOGIN: &str = "/api/login";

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

const PREFLIGHT: [(&str, &str); 3] = [
    ("access-control-allow-methods", "GET, POST"),
    ("access-control-allow-headers", "authorization, content-type"),
    ("access-control-allow-private-network", "true"),
];

pub(crate) async fn check(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let is_allowed = |origin: &&HeaderValue| {
        shared.options.allowed_origins.iter().any(|allowed| **origin == allowed.0)
    };
    let allowed_origin = request.headers().get(ORIGIN).filter(is_allowed).cloned();
    let mut response = match authorise(&request, &shared.token, allowed_origin.is_some()) {
        // A browser asks this first, and sends no token with the question.
        _ if allowed_origin.is_some() && request.method() == Method::OPTIONS => {
            (StatusCode::NO_CONTENT, PREFLIGHT).into_response()
        }
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    response
        .headers_mut()
        .extend(allowed_origin.map(|origin| (ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn authorise(request: &Request, token: &str, is_origin_allowed: bool) -> Result<(), ApiError> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Any other host name suggests DNS rebinding. The port is not checked, as it may be forwarded.
    let host = header(HOST).unwrap_or_default();
    if !["127.0.0.1", "localhost"].contains(&host.split(':').next().unwrap_or_default()) {
        let message = "the studio answers only as 127.0.0.1 or localhost. Use the printed address";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    } else if !is_origin_allowed
        && header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
    {
        let message = "another site's page may not use the studio. If it is yours, start the studio with --allow-origin";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    let query = request.uri().query().unwrap_or_default();
    let query_token = query.split('&').find_map(|pair| pair.strip_prefix("token="));
    let sent_token = header(AUTHORIZATION)
        .and_then(|value| value.strip_prefix("Bearer "))
        .or(query_token)
        .unwrap_or_default();
    let path = request.uri().path();
    if is_secret(sent_token, token) || ["/", LOGIN].contains(&path) || path.starts_with("/assets/")
    {
        return Ok(());
    }
    let message =
        "the token is missing or wrong. Use the whole address that `alive studio` printed";
    Err(ApiError::new(StatusCode::UNAUTHORIZED, message))
}

/// Gives the token in exchange for the login code, once.
pub(crate) async fn log_in(State(shared): State<Arc<Shared>>, body: Body) -> ApiResult {
    let sent = read_json::<Value>(body).await?;
    let sent = sent["code"].as_str().unwrap_or_default();
    let message = "this address works only once. Use the address that `alive studio` printed";
    let code = locked(&shared.login_code).take_if(|code| is_secret(sent, code));
    code.ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, message))?;
    Ok(Json(json!({"token": shared.token})))
}

/// Every byte is compared, so that timing does not reveal the secret.
fn is_secret(sent: &str, secret: &str) -> bool {
    sent.len() == secret.len()
        && sent.bytes().zip(secret.bytes()).fold(0, |diff, (a, b)| diff | (a ^ b)) == 0
}
