//! Drives headless Chromium through its DevTools protocol.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use image::RgbImage;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::sandbox::Json;
use crate::served::{ChildGuard, Socket, eventually};

/// A tab stands for a space inside a flag.
const FLAGS: &str = "--headless --no-sandbox --remote-debugging-port=0 --use-angle=swiftshader --enable-unsafe-swiftshader \
    --disable-background-networking --disable-component-update --no-first-run --no-proxy-server --mute-audio \
    --host-resolver-rules=MAP\t*\t~NOTFOUND,EXCLUDE\t127.0.0.1";
const DESKTOP: (u32, u32) = (1100, 800);
const PHONE: (u32, u32) = (390, 800);
const HELPERS: &str = "
    window.$ = (selector) => document.querySelector(selector);
    window.named = (text) => [...document.querySelectorAll('a, button, summary')].find((element) => element.textContent.startsWith(text));
    window.shows = (text) => document.body?.innerText.includes(text);";

pub struct Chromium {
    socket: RefCell<Socket>,
    calls: Cell<u64>,
    session: Value,
    _process: ChildGuard,
    _profile: TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromium");
        command.args(
            FLAGS.split(' ').filter(|flag| !flag.is_empty()).map(|flag| flag.replace('\t', " ")),
        );
        command.args(flags).arg(format!("--user-data-dir={}", profile.path().display()));
        let process =
            ChildGuard(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let endpoint = eventually("Chromium's port", || {
            std::fs::read_to_string(profile.path().join("DevToolsActivePort"))
                .ok()
                .filter(|text| text.contains("browser"))
        });
        let socket = Socket::open(&format!("ws://127.0.0.1:{}", endpoint.replace('\n', ""))).into();
        let (calls, session) = (Cell::new(0), Value::Null);
        let mut browser = Self { socket, calls, session, _process: process, _profile: profile };
        let page = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = json!({"targetId": page["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", target)["sessionId"].take();
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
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
        let mut reply = socket
            .until(|message| message["id"] == id || message["method"] == "Runtime.exceptionThrown");
        assert!(
            reply["result"].is_object() && reply["result"]["exceptionDetails"].is_null(),
            "{method} {parameters}: {reply}"
        );
        reply["result"].take()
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

    /// Going by way of a blank page ensures that later calls cannot see the old one.
    pub fn reload(&self) {
        let url = self.run("location.href");
        self.open("about:blank");
        self.open(url.string());
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        let parameters = json!({"expression": script, "returnByValue": true, "awaitPromise": true, "userGesture": true});
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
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

    /// Presses and releases a key on the element that has the focus.
    pub fn key(&self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            " " => (32, " "),
            "ArrowLeft" => (37, ""),
            "ArrowRight" => (39, ""),
            _ => panic!("the key {key:?} has no code here"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Drops files at a position that is given in pixels of the window.
    pub fn drop_files(&self, [x, y]: [u32; 2], files: &[PathBuf]) {
        let data = json!({"items": [], "files": files, "dragOperationsMask": 1});
        for kind in ["dragEnter", "dragOver", "drop"] {
            self.call(
                "Input.dispatchDragEvent",
                json!({"type": kind, "x": x, "y": y, "data": data}),
            );
        }
    }

    /// Sends mouse events at a position that is given in fractions of the first canvas's size.
    pub fn mouse_events(&self, position: [f64; 2], kinds: &[&str]) {
        self.mouse_events_on("canvas", position, kinds);
    }

    pub fn mouse_events_on(&self, selector: &str, [x, y]: [f64; 2], kinds: &[&str]) {
        let bounds = self.run(&format!("$({}).getBoundingClientRect().toJSON()", json!(selector)));
        let at = |start: &str, size: &str, fraction: f64| {
            bounds[start].number() + fraction * bounds[size].number()
        };
        for kind in kinds {
            let button = if kinds == ["mouseMoved"] { "none" } else { "left" };
            let event = json!({"type": kind, "x": at("x", "width", x), "y": at("y", "height", y), "button": button, "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn canvas(&self, index: usize) -> RgbImage {
        let url = self.run(&format!("document.querySelectorAll('canvas')[{index}].toDataURL()"));
        let png = decode_base64(url.string().split_once(',').unwrap().1);
        image::load_from_memory(&png).unwrap().into_rgb8()
    }

    /// Saves phone and desktop screenshots, and checks that the page never scrolls sideways.
    pub fn save_screenshots(&self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        for size in [PHONE, DESKTOP] {
            self.resize(size);
            let margin = self.run("new Promise(requestAnimationFrame).then(() => $('html').clientWidth - $('html').scrollWidth)");
            assert_eq!(margin, 0, "{name} at {size:?}");
            let screenshot = self.call("Page.captureScreenshot", json!({}));
            let png = decode_base64(screenshot["data"].string());
            std::fs::write(folder.join(format!("{name}-{}.png", size.0)), png).unwrap();
        }
    }
}

impl Drop for Chromium {
    /// Closes the browser, because killing it would leave its helper processes running.
    fn drop(&mut self) {
        let socket = &mut self.socket.get_mut().0;
        drop(socket.send(json!({"id": 0, "method": "Browser.close"}).to_string().into()));
        while socket.read().is_ok() {}
    }
}

fn decode_base64(text: &str) -> Vec<u8> {
    base64::prelude::BASE64_STANDARD.decode(text).unwrap()
}
