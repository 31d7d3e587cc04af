//! The routes for build progress, review and promotion.

use std::sync::Arc;

use alive_motion::{Promotion, ReviewRecord};
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{ApiError, read_json};
use crate::shared::{ApiResult, Shared, run_blocking};

type App = State<Arc<Shared>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PromotionForm {
    #[serde(rename = "wrong")]
    issues: String,
    /// The run that the page showed as best. Promotion fails if another run has since overtaken it.
    run: String,
    #[serde(default)]
    anyway: bool,
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/studio", get(studio_info))
        .route("/api/creators", get(all_statuses))
        .route("/api/creators/{name}", get(status))
        .route("/api/creators/{name}/review", get(review))
        .route("/api/creators/{name}/signoff", post(sign_off))
        .route("/api/creators/{name}/promote", post(promote))
        .route("/api/creators/{name}/mouth.png", get(mouth))
        .route("/api/creators/{name}/report.html", get(report))
}

async fn studio_info(State(shared): App) -> Json<Value> {
    let options = &shared.options;
    let mut names = Vec::from_iter(options.root.creators().into_iter().map(|creator| creator.name));
    let guest =
        options.guest.as_ref().map(|model| &model.creator).filter(|name| !names.contains(name));
    names.extend(
        options.creator.clone().filter(|name| !names.contains(name) && guest != Some(name)),
    );
    Json(
        json!({"creators": names, "guest": guest, "creator": options.creator, "by": options.reviewer}),
    )
}

async fn all_statuses(State(shared): App) -> ApiResult {
    run_blocking(move || {
        let creators = shared.options.root.creators();
        Ok(Json(creators.iter().map(|creator| shared.status(creator)).collect()))
    })
    .await
}

async fn status(State(shared): App, Path(name): Path<String>) -> ApiResult {
    run_blocking(move || Ok(Json(shared.status(&shared.creator(&name)?)))).await
}

async fn review(State(shared): App, Path(name): Path<String>) -> ApiResult<Vec<u8>> {
    run_blocking(move || Ok(alive_motion::pack_reviews(&shared.creator(&name)?)?.0)).await
}

async fn sign_off(State(shared): App, Path(name): Path<String>, body: Body) -> ApiResult {
    let (creator, source) = (shared.creator(&name)?, "this page".as_ref());
    let record = ReviewRecord::from_json(read_json(body).await?, source);
    let record = record.map_err(ApiError::bad_request)?;
    run_blocking(move || {
        record.sign(&creator, source)?;
        Ok(Json(shared.status(&creator)))
    })
    .await
}

async fn promote(State(shared): App, Path(name): Path<String>, body: Body) -> ApiResult {
    let (creator, PromotionForm { issues, run, anyway }) =
        (shared.creator(&name)?, read_json(body).await?);
    run_blocking(move || {
        let promotion = Promotion { issues: &issues, run: Some(&run), anyway };
        let manifest = alive_motion::promote(&creator, promotion, &|_| ())?.manifest;
        Ok(Json(json!({"release": manifest.release, "compared": manifest.comparison, "warnings": manifest.warnings})))
    })
    .await
}

async fn mouth(State(shared): App, Path(name): Path<String>) -> ApiResult<impl IntoResponse> {
    run_blocking(move || {
        let status = alive_motion::status(&shared.creator(&name)?)?;
        let image = status.mouth_picture.and_then(|path| std::fs::read(path).ok());
        let missing = || ApiError::not_found("there is no mouth image yet. Build first");
        Ok(([(CONTENT_TYPE, "image/png")], image.ok_or_else(missing)?))
    })
    .await
}

async fn report(State(shared): App, Path(name): Path<String>) -> ApiResult<impl IntoResponse> {
    // The report has inline styles and no scripts.
    const POLICY: &str = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'";
    run_blocking(move || {
        let status = alive_motion::status(&shared.creator(&name)?)?;
        let page = status.report.and_then(|path| std::fs::read(path).ok());
        let missing = || ApiError::not_found("there is no report yet. Build first");
        Ok(([(CONTENT_SECURITY_POLICY, POLICY)], Html(page.ok_or_else(missing)?)))
    })
    .await
}
