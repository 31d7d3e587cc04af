//! Starts a studio in this process, and connects to a face's socket as any client would.

use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use alive_files::Name;
use alive_project::Root;
use alive_release::LoadedModel;
use alive_studio::{Options, Studio};
use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use tungstenite::{Message, WebSocket};

/// Returns a function that makes a new client of the face.
pub fn serve(
    root: Root,
    name: &Name,
    guest: Option<Arc<LoadedModel>>,
) -> Result<impl Fn() -> Result<Client> + Sync + use<>> {
    let studio = Studio::bind(Options {
        root,
        creator: None,
        guest,
        allowed_origins: Vec::new(),
        port: 0,
        token: None,
        reviewer: String::new(),
        status_json: Box::new(|_| Value::Null),
    })?;
    let escaped = String::from_iter(name.as_str().bytes().map(|byte| format!("%{byte:02x}")));
    let address = studio.address;
    let url = format!("ws://{address}/api/faces/{escaped}/socket?token={}", studio.token());
    std::thread::spawn(|| studio.serve());
    Ok(move || Client::connect(address, &url))
}

pub struct Client(pub WebSocket<TcpStream>);

impl Client {
    fn connect(address: SocketAddr, url: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        Ok(Self(tungstenite::client(url, stream).map_err(|error| anyhow!("{error}"))?.0))
    }

    pub fn send(&mut self, command: Value) -> Result<()> {
        Ok(self.0.send(Message::text(command.to_string()))?)
    }

    pub fn read_until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            let message: Value = serde_json::from_slice(&self.0.read()?.into_data())?;
            match message["error"].as_str() {
                Some(error) => bail!("{error}"),
                None if is_wanted(&message) => return Ok(message),
                None => {}
            }
        }
    }

    pub fn frame(&mut self) -> Result<Value> {
        self.read_until(|message| message["type"] == "frame")
    }
}
