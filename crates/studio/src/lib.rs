//! The studio's server: one page, a creator's decisions, and a live face for any client.

mod commands;
mod creators;
mod faces;
mod guard;
mod lines;
mod live;
mod refusal;
mod running;
mod speaker;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use alive_recipe::{Creator, Name, Root};
use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;

use refusal::Refusal;

pub use live::FRAMES_PER_SECOND;

/// Small, so that a client that has stalled gets few old frames when it reads again.
const SEND_BUFFER_BYTES: u32 = 64 << 10;
const TOKEN_BYTES: usize = 16;

pub struct Options {
    pub root: Root,
    /// The one that the page opens on.
    pub creator: Option<Name>,
    /// 0 takes a free one.
    pub port: u16,
    /// Instead of a random one.
    pub token: Option<String>,
    /// The name that the page offers for sign-offs.
    pub by: String,
    /// A creator's status, as `alive status --json` has it.
    pub describe: Box<dyn Fn(&Creator) -> serde_json::Value + Send + Sync>,
}

#[derive(Debug, thiserror::Error)]
pub enum StudioError {
    #[error("port {port}: {cause}. Give another with --port, or 0 for a free one")]
    Port { port: u16, cause: io::Error },
    #[error(
        "the token is too short, or has other characters than letters, digits, - and _. Give {TOKEN_BYTES} or more of those"
    )]
    Token,
    #[error("the studio cannot run ({0})")]
    System(#[from] io::Error),
}

struct Shared {
    options: Options,
    token: String,
    faces: Mutex<BTreeMap<Name, Arc<live::Live>>>,
}

/// It listens on loopback, and answers once it is served.
pub struct Studio {
    runtime: Runtime,
    listener: TcpListener,
    shared: Arc<Shared>,
    pub address: SocketAddr,
}

impl Studio {
    pub fn bind(options: Options) -> Result<Self, StudioError> {
        let mut random = [0; TOKEN_BYTES];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        let token =
            options.token.clone().unwrap_or(format!("{:032x}", u128::from_le_bytes(random)));
        if token.len() < TOKEN_BYTES
            || !token.bytes().all(|own| own.is_ascii_alphanumeric() || b"-_".contains(&own))
        {
            return Err(StudioError::Token);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async {
            let socket = TcpSocket::new_v4()?;
            // On Windows it would let another program share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
            socket.bind((Ipv4Addr::LOCALHOST, options.port).into())?;
            socket.listen(128)
        });
        let listener = listener.map_err(|cause| StudioError::Port { port: options.port, cause })?;
        let shared = Arc::new(Shared { options, token, faces: Mutex::default() });
        Ok(Self { address: listener.local_addr()?, runtime, listener, shared })
    }

    pub fn token(&self) -> &str {
        &self.shared.token
    }

    pub fn page_address(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token())
    }

    /// Until the process ends.
    pub fn serve(self) -> Result<(), StudioError> {
        let routes = Router::new()
            .route("/", get(async || Html(alive_export::web::studio_page())))
            .route("/assets/{name}", get(asset))
            .merge(creators::routes())
            .merge(faces::routes())
            .fallback(async || {
                Refusal::not_found("there is no such route. docs/studio.md lists them")
            })
            .layer(middleware::from_fn_with_state(self.shared.clone(), guard::check))
            .with_state(self.shared);
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(self.runtime.block_on(async { axum::serve(listener, routes).await })?)
    }
}

async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, Refusal> {
    let kind = if name.ends_with(".css") {
        "text/css; charset=utf-8"
    } else {
        "text/javascript; charset=utf-8"
    };
    Ok((
        [(CONTENT_TYPE, kind)],
        alive_export::web::asset(&name)
            .ok_or_else(|| Refusal::not_found("there is no such asset"))?,
    ))
}

/// Runs slow work away from the thread that sends the frames.
async fn in_the_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(Refusal::fault)?
}
