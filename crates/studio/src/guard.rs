//! Keeping other sites' pages out. A browser lets any page send requests to loopback.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::{Refusal, Shared};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; media-src blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    // The page's address holds the token. With no referrer at all, a browser would send no Origin either.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) async fn check(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match admit(&request, &shared.token) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn admit(request: &Request, token: &str) -> Result<(), Refusal> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Another name that leads here is a site that has pointed its own at loopback. The port may be a forwarded one.
    let host = header(HOST).unwrap_or_default();
    if !["127.0.0.1", "localhost"].contains(&host.split(':').next().unwrap_or_default()) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "the studio answers only as 127.0.0.1 or localhost. Use the address that it printed",
        ));
    } else if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "another site's page may not use the studio",
        ));
    }
    let in_query = request
        .uri()
        .query()
        .unwrap_or_default()
        .split('&')
        .find_map(|pair| pair.strip_prefix("token="));
    let given = header(AUTHORIZATION)
        .and_then(|value| value.strip_prefix("Bearer "))
        .or(in_query)
        .unwrap_or_default();
    // Every byte is compared, so that the time taken tells nothing.
    let is_right = given.len() == token.len()
        && given.bytes().zip(token.bytes()).fold(0, |all, (a, b)| all | (a ^ b)) == 0;
    let is_the_page = request.uri().path() == "/" || request.uri().path().starts_with("/assets/");
    if is_right || is_the_page {
        return Ok(());
    }
    Err(Refusal::new(
        StatusCode::UNAUTHORIZED,
        "the token is missing or wrong. Use the whole address that `alive studio` printed",
    ))
}
