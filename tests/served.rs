//! Runs `alive studio` as a process, and provides plain HTTP and WebSocket clients for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tungstenite::{Message, WebSocket};

use crate::sandbox::Sandbox;

/// The timeout only ends a test that is stuck. It is not a check of speed.
pub const TIMEOUT: Duration = Duration::from_secs(240);

pub struct ChildGuard(pub Child);

pub struct Server {
    _process: ChildGuard,
    pub address: String,
    pub host: String,
    pub token: String,
}

pub struct Socket(pub WebSocket<TcpStream>);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match poll() {
            Some(value) => return value,
            None => assert!(started.elapsed() < TIMEOUT, "timed out waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Sends one HTTP request, and returns the status and the body. `head` (the request line and
/// headers) is sent verbatim, so it may be invalid.
pub fn exchange(host: &str, head: &str, body: &[u8]) -> (u16, Vec<u8>) {
    let (mut stream, mut reply) = (TcpStream::connect(host).unwrap(), Vec::new());
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream.write_all(&[head.as_bytes(), b"\r\nConnection: close\r\n\r\n", body].concat()).unwrap();
    stream.read_to_end(&mut reply).unwrap();
    let start = reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
    (String::from_utf8_lossy(&reply[9..12]).parse().unwrap(), reply.split_off(start))
}

impl Server {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::from_command(&mut sandbox.command("studio --port 0 --no-open"))
    }

    pub fn from_command(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut process, mut line) = (ChildGuard(child), String::new());
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let (host, token) =
            line.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self {
            _process: process,
            address: line.trim().into(),
            host: host.into(),
            token: token.into(),
        }
    }

    /// `route` is a method and a path, such as `GET /api/creators`.
    pub fn send(&self, route: &str, body: &[u8]) -> (u16, Vec<u8>) {
        let Self { host, token, .. } = self;
        let head = format!("{route} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}");
        exchange(host, &format!("{head}\r\nContent-Length: {}", body.len()), body)
    }

    #[track_caller]
    pub fn expect(&self, status: u16, route: &str, body: Value) -> Value {
        let (code, reply) = self
            .send(route, if body.is_null() { String::new() } else { body.to_string() }.as_bytes());
        assert_eq!(code, status, "{route}: {}", String::from_utf8_lossy(&reply));
        serde_json::from_slice(&reply).unwrap()
    }

    pub fn socket(&self) -> Socket {
        Socket::open(&format!("ws://{}/api/faces/me/socket?token={}", self.host, self.token))
    }
}

impl Socket {
    pub fn open(url: &str) -> Self {
        let stream = TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self(tungstenite::client(url, stream).unwrap().0)
    }

    pub fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    #[track_caller]
    pub fn until(&mut self, mut is_wanted: impl FnMut(&Value) -> bool) -> Value {
        let started = Instant::now();
        loop {
            let message = serde_json::from_slice(&self.0.read().unwrap().into_data()).unwrap();
            if is_wanted(&message) {
                return message;
            }
            assert!(started.elapsed() < TIMEOUT, "timed out; the last message was {message}");
        }
    }
}
