//! The state and the helpers that all routes share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use alive_files::Name;
use alive_files::text::keys;
use alive_project::{Creator, Root};
use alive_release::LoadedModel;
use axum::Json;
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::live::LiveFace;
use crate::origin::PageOrigin;

pub(crate) type ApiResult<T = Json<Value>> = Result<T, ApiError>;

pub struct Options {
    pub root: Root,
    /// The creator or guest that the page shows first.
    pub creator: Option<Name>,
    /// A face that is served under its model's name, and follows no creator's releases.
    pub guest: Option<Arc<LoadedModel>>,
    pub allowed_origins: Vec<PageOrigin>,
    /// The port to listen on. 0 picks a free one.
    pub port: u16,
    /// The access token. A random one is made if this is `None`.
    pub token: Option<String>,
    /// The default name in the page's sign-off form.
    pub reviewer: String,
    /// Returns a creator's status in the form of `alive status --json`.
    pub status_json: Box<dyn Fn(&Creator) -> Value + Send + Sync>,
}

pub(crate) struct Shared {
    pub options: Options,
    pub token: String,
    /// The code that a browser may exchange for the token. It is `None` once it has been used.
    pub login_code: Mutex<Option<String>>,
    pub faces: Mutex<BTreeMap<String, Arc<LiveFace>>>,
}

impl Shared {
    /// Finds a creator. Parsing `name` as a `Name` prevents path traversal out of the root.
    pub fn creator(&self, name: &str) -> ApiResult<Creator> {
        let creator = self.options.root.creator(name.parse().map_err(ApiError::not_found)?);
        Some(creator).filter(Creator::exists).ok_or_else(|| {
            let creators = self.options.root.creators();
            let names = Vec::from_iter(creators.iter().map(|creator| creator.name.as_str()));
            let remedy = match names.is_empty() {
                true => "Make one with `alive new`".into(),
                false => format!("Choose one of: {}", keys::short_list(&names)),
            };
            ApiError::not_found(format!("there is no creator {name:?}. {remedy}"))
        })
    }

    pub fn status(&self, creator: &Creator) -> Value {
        let mut status = (self.options.status_json)(creator);
        status["activity"] = json!(creator.activity());
        status
    }
}

/// Runs slow work on another thread, so that it cannot delay the sending of frames.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    tokio::task::spawn_blocking(work).await.map_err(ApiError::internal)?
}
