//! Headless Chromium, driven through its DevTools protocol.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use image::RgbImage;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::served::{Running, Socket, eventually};

const FLAGS: &str = "--headless --no-sandbox --remote-debugging-port=0 --use-angle=swiftshader --enable-unsafe-swiftshader \
    --disable-background-networking --disable-component-update --no-first-run --no-proxy-server --mute-audio \
    --host-resolver-rules=MAP\t*\t~NOTFOUND,EXCLUDE\t127.0.0.1";
const DESKTOP: (u32, u32) = (1100, 800);
const PHONE: (u32, u32) = (390, 800);
/// For scripts: the element with some text, and all that a canvas shows.
const HELPERS: &str = "
    window.$ = (selector) => document.querySelector(selector);
    window.named = (text) => [...document.querySelectorAll('a, button, summary')].find((own) => own.textContent.startsWith(text));
    window.shows = (text) => document.body?.innerText.includes(text);";

pub struct Chromium {
    socket: RefCell<Socket>,
    calls: Cell<u64>,
    session: Value,
    _process: Running,
    _profile: TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromium");
        command
            .args(FLAGS.split(' ').filter(|own| !own.is_empty()).map(|own| own.replace('\t', " ")));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let process = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let place = eventually("Chromium's port", || {
            std::fs::read_to_string(profile.path().join("DevToolsActivePort"))
                .ok()
                .filter(|own| own.contains("browser"))
        });
        let socket = Socket::open(&format!("ws://127.0.0.1:{}", place.replace('\n', ""))).into();
        let mut browser = Self {
            socket,
            calls: 0.into(),
            session: Value::Null,
            _process: process,
            _profile: profile,
        };
        let page = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        browser.session = browser
            .call("Target.attachToTarget", json!({"targetId": page["targetId"], "flatten": true}))
            ["sessionId"]
            .take();
        ["Page.enable", "Runtime.enable"]
            .into_iter()
            .for_each(|method| drop(browser.call(method, json!({}))));
        browser.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": HELPERS}));
        browser.resize(DESKTOP);
        browser
    }

    /// Any exception in the page fails the test.
    #[track_caller]
    pub fn call(&self, method: &str, parameters: Value) -> Value {
        let (mut socket, id) = (self.socket.borrow_mut(), self.calls.replace(self.calls.get() + 1));
        let mut call = json!({"id": id, "method": method, "params": parameters});
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        socket.send(call);
        let mut answer = socket
            .until(|message| message["id"] == id || message["method"] == "Runtime.exceptionThrown");
        assert!(
            answer["result"].is_object() && answer["result"]["exceptionDetails"].is_null(),
            "{method} {parameters}: {answer}"
        );
        answer["result"].take()
    }

    fn resize(&self, (width, height): (u32, u32)) {
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
        );
    }

    pub fn open(&self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
    }

    pub fn open_file(&self, path: &Path) {
        self.open(&format!("file://{}", path.display()));
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        let how = json!({"expression": script, "returnByValue": true, "awaitPromise": true, "userGesture": true});
        self.call("Runtime.evaluate", how)["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        eventually(condition, || {
            (self.run(&format!("Boolean(window.shows && ({condition}))")) == true).then_some(())
        });
    }

    #[track_caller]
    pub fn press(&self, text: &str) {
        self.wait_for(&format!("named({})", json!(text)));
        self.run(&format!("named({}).click()", json!(text)));
    }

    pub fn fill(&self, name: &str, text: &str) {
        self.wait_for(&format!("$('[name={name}]')"));
        self.run(&format!("$('[name={name}]').select(); $('[name={name}]').focus()"));
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Moves the real pointer to shares of the first canvas's size, and may click there.
    pub fn point(&self, [across, down]: [f64; 2], kinds: &[&str]) {
        let place = self.run("$('canvas').getBoundingClientRect().toJSON()");
        let at = |start: &str, size: &str, share: f64| {
            place[start].as_f64().unwrap() + share * place[size].as_f64().unwrap()
        };
        for kind in kinds {
            let button = if kinds.len() > 1 { "left" } else { "none" };
            let event = json!({"type": kind, "x": at("x", "width", across), "y": at("y", "height", down), "button": button, "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn canvas(&self, number: usize) -> RgbImage {
        let address =
            self.run(&format!("document.querySelectorAll('canvas')[{number}].toDataURL()"));
        image::load_from_memory(&decoded(address.as_str().unwrap().split_once(',').unwrap().1))
            .unwrap()
            .into_rgb8()
    }

    /// Saves the page at both widths for a person to look at, and checks that neither scrolls sideways.
    pub fn keep_pictures(&self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        for size in [PHONE, DESKTOP] {
            self.resize(size);
            let spare = self.run("new Promise(requestAnimationFrame).then(() => $('html').clientWidth - $('html').scrollWidth)");
            assert_eq!(spare, 0, "{name} at {size:?}");
            let picture = self.call("Page.captureScreenshot", json!({}));
            std::fs::write(
                folder.join(format!("{name}-{}.png", size.0)),
                decoded(picture["data"].as_str().unwrap()),
            )
            .unwrap();
        }
    }
}

impl Drop for Chromium {
    /// Killed, it would leave its helpers running.
    fn drop(&mut self) {
        let socket = &mut self.socket.get_mut().0;
        drop(socket.send(json!({"id": 0, "method": "Browser.close"}).to_string().into()));
        while socket.read().is_ok() {}
    }
}

fn decoded(text: &str) -> Vec<u8> {
    base64::prelude::BASE64_STANDARD.decode(text).unwrap()
}
