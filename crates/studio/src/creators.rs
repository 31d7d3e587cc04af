//! The routes of progress, review and promotion.

use std::sync::Arc;

use alive_recipe::{Creator, ReviewRecord};
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::refusal::json_of;
use crate::{Refusal, Shared, in_the_background};

pub(crate) type Studio = State<Arc<Shared>>;
pub(crate) type Answer<T = Json<Value>> = Result<T, Refusal>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Promotion {
    wrong: String,
    /// The winner that was shown, so that a stale page cannot promote another.
    run: String,
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/api/studio", get(about))
        .route("/api/creators", get(all))
        .route("/api/creators/{name}", get(one))
        .route("/api/creators/{name}/review", get(review))
        .route("/api/creators/{name}/signoff", post(sign_off))
        .route("/api/creators/{name}/promote", post(promote))
        .route("/api/creators/{name}/mouth.png", get(mouth))
}

impl Shared {
    /// A name is the only part of a path that a request can give, and a name cannot leave the root.
    pub(crate) fn creator(&self, name: &str) -> Answer<Creator> {
        let creator = self.options.root.creator(name.parse().map_err(Refusal::not_found)?);
        let is_here = creator.profile().exists() || creator.checkpoint().exists();
        is_here.then_some(creator).ok_or_else(|| {
            Refusal::not_found(format!("there is no creator {name:?}. Name one of /api/studio"))
        })
    }

    fn status(&self, creator: &Creator) -> Value {
        let mut status = (self.options.describe)(creator);
        status["activity"] = json!(creator.activity());
        status
    }
}

async fn about(State(shared): Studio) -> Json<Value> {
    let options = &shared.options;
    let mut names = Vec::from_iter(options.root.creators().into_iter().map(|creator| creator.name));
    names.extend(options.creator.clone().filter(|name| !names.contains(name)));
    Json(json!({"creators": names, "creator": options.creator, "by": options.by}))
}

async fn all(State(shared): Studio) -> Answer {
    in_the_background(move || {
        Ok(Json(shared.options.root.creators().iter().map(|own| shared.status(own)).collect()))
    })
    .await
}

async fn one(State(shared): Studio, Path(name): Path<String>) -> Answer {
    in_the_background(move || Ok(Json(shared.status(&shared.creator(&name)?)))).await
}

async fn review(State(shared): Studio, Path(name): Path<String>) -> Answer<Vec<u8>> {
    in_the_background(move || Ok(alive_recipe::pack_reviews(&shared.creator(&name)?)?.0)).await
}

async fn sign_off(State(shared): Studio, Path(name): Path<String>, body: Body) -> Answer {
    let (creator, record): (_, ReviewRecord) = (shared.creator(&name)?, json_of(body).await?);
    in_the_background(move || {
        record.sign(&creator, "this page".as_ref())?;
        Ok(Json(shared.status(&creator)))
    })
    .await
}

async fn promote(State(shared): Studio, Path(name): Path<String>, body: Body) -> Answer {
    let (creator, Promotion { wrong, run }) = (shared.creator(&name)?, json_of(body).await?);
    in_the_background(move || {
        let promoted = alive_recipe::promote(&creator, &wrong, Some(&run), &|_| ())?;
        Ok(Json(json!({"release": creator.current_release(), "compared": promoted.compared, "warnings": promoted.warnings})))
    })
    .await
}

async fn mouth(State(shared): Studio, Path(name): Path<String>) -> Answer<impl IntoResponse> {
    in_the_background(move || {
        let picture = alive_recipe::status(&shared.creator(&name)?)?
            .mouth_picture
            .and_then(|path| std::fs::read(path).ok());
        Ok((
            [(CONTENT_TYPE, "image/png")],
            picture
                .ok_or_else(|| Refusal::not_found("the mouth is not checked yet. Build first"))?,
        ))
    })
    .await
}
