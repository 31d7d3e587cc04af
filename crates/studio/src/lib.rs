//! The studio's server. It serves the web page, the review API, and a live face for each creator.

mod commands;
mod creators;
mod error;
mod faces;
mod guard;
mod inference;
mod live;
mod origin;
mod shared;
mod socket;
mod speech_queue;
mod state;
mod streams;
mod watch;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;

use error::ApiError;
use live::locked;
use shared::Shared;

pub use origin::PageOrigin;
pub use shared::Options;

/// The buffer is small, so that a stalled client gets few old frames when it reads again.
const SEND_BUFFER_BYTES: u32 = 64 << 10;
const TOKEN_BYTES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum StudioError {
    #[error("port {port}: {cause}. Give another with --port, or 0 for a free one")]
    Port { port: u16, cause: io::Error },
    #[error(
        "the token is too short, or has an invalid character. Use at least {TOKEN_BYTES} letters, digits, - or _"
    )]
    Token,
    #[error("the studio cannot run ({0})")]
    System(#[from] io::Error),
}

/// A server bound to loopback. It starts answering when [`Studio::serve`] is called.
pub struct Studio {
    runtime: Runtime,
    listener: TcpListener,
    shared: Arc<Shared>,
    pub address: SocketAddr,
}

impl Studio {
    pub fn bind(options: Options) -> Result<Self, StudioError> {
        let token = options.token.clone().map_or_else(random_secret, Ok)?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if token.len() < TOKEN_BYTES || !token.bytes().all(is_allowed) {
            return Err(StudioError::Token);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async {
            let socket = TcpSocket::new_v4()?;
            // On Windows, this option would let another program share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
            socket.bind((Ipv4Addr::LOCALHOST, options.port).into())?;
            socket.listen(128)
        });
        let listener = listener.map_err(|cause| StudioError::Port { port: options.port, cause })?;
        let shared = Arc::new(Shared {
            options,
            token,
            login_code: Mutex::default(),
            faces: Mutex::default(),
        });
        Ok(Self { address: listener.local_addr()?, runtime, listener, shared })
    }

    pub fn token(&self) -> &str {
        &self.shared.token
    }

    pub fn page_address(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token())
    }

    /// Returns an address that works once. Other users can read a browser's command line, so the
    /// token must not be on it.
    pub fn one_time_address(&self) -> Result<String, StudioError> {
        let code = random_secret()?;
        let address = format!("http://{}/?code={code}", self.address);
        *locked(&self.shared.login_code) = Some(code);
        Ok(address)
    }

    pub fn serve(self) -> Result<(), StudioError> {
        let routes = Router::new()
            .route("/", get(async || Html(alive_export::web::studio_page())))
            .route("/assets/{name}", get(asset))
            .route(guard::LOGIN, post(guard::log_in))
            .merge(creators::routes())
            .merge(faces::routes())
            .fallback(async || {
                ApiError::not_found("there is no such route. docs/studio.md lists them")
            })
            .layer(middleware::from_fn_with_state(self.shared.clone(), guard::check))
            .with_state(self.shared);
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(self.runtime.block_on(async { axum::serve(listener, routes).await })?)
    }
}

fn random_secret() -> io::Result<String> {
    let mut random = [0; TOKEN_BYTES];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    Ok(format!("{:032x}", u128::from_le_bytes(random)))
}

async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let kind = if name.ends_with(".css") { "css" } else { "javascript" };
    let asset = alive_export::web::asset(&name);
    let asset = asset.ok_or_else(|| ApiError::not_found("there is no such asset"))?;
    Ok(([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], asset))
}
