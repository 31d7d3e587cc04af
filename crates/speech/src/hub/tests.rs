use std::cell::Cell;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use super::*;

const COMMIT: &str = "0123456789012345678901234567890123456789";
/// The hashes of "hello\n", from `sha256sum` and from `git hash-object`.
const SHA256: &str = "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03";
const GIT_HASH: &str = "ce013625030ba8dba906f756967f9e9ca394464a";

/// Starts a mock hub with a small file, a redirected file, a corrupt one and one that stalls.
fn hub(cache: &Path) -> Hub {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let lines = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let file = lines[0].split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
            let redirect = format!("location: /storage\r\nx-linked-etag: \"{SHA256}\"\r\n");
            let (status, headers, body) = match file {
                "small" | "stalled" => (200, format!("etag: \"{GIT_HASH}\"\r\n"), "hello\n"),
                "large" => (302, redirect + "x-linked-size: 6\r\n", ""),
                "storage" => (200, String::new(), "hello\n"),
                "wrong" => (200, format!("etag: \"{SHA256}\"\r\n"), "hullo\n"),
                _ => (404, String::new(), ""),
            };
            let length = body.len();
            let head = format!("x-repo-commit: {COMMIT}\r\nconnection: close\r\n{headers}");
            let body = if lines[0].starts_with("GET") && file != "stalled" { body } else { "" };
            let head = format!("HTTP/1.1 {status} -\r\n{head}content-length: {length}\r\n");
            drop(write!(stream, "{head}\r\n{body}"));
            if file == "stalled" {
                drop(io::copy(&mut stream, &mut io::sink()));
            }
        }
    });
    let read_timeout = Duration::from_secs(60);
    Hub { endpoint, cache: cache.into(), token: None, offline: false, read_timeout }
}

#[test]
fn files_use_the_standard_cache_and_are_then_read_offline_unless_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let (online, offline) = (hub(cache.path()), Hub { offline: true, ..hub(cache.path()) });
    for file in ["small", "large"] {
        let last = Cell::new((0, 0));
        let path =
            online.fetch("a/b", "main", file, &|done, total| last.set((done, total))).unwrap().path;
        assert_eq!(path, cache.path().join(format!("models--a--b/snapshots/{COMMIT}/{file}")));
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), last.get()), ("hello\n", (6, 6)));
        for revision in ["main", COMMIT] {
            assert!(offline.fetch("a/b", revision, file, &|_, _| ()).is_ok());
        }

        fs::write(&path, "rot").unwrap();
        assert!(offline.fetch("a/b", "main", file, &|_, _| ()).is_err());
        online.fetch("a/b", "main", file, &|_, _| ()).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "hello\n");
    }
}

#[test]
fn a_corrupt_missing_or_stalled_download_fails_and_leaves_nothing() {
    let cache = tempfile::tempdir().unwrap();
    for (file, expected) in [("wrong", "does not match its hash"), ("gone", "404")] {
        let message =
            hub(cache.path()).fetch("a/b", "main", file, &|_, _| ()).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let impatient = Hub { read_timeout: Duration::from_millis(500), ..hub(cache.path()) };
    let message = impatient.fetch("a/b", "main", "stalled", &|_, _| ()).err().unwrap().to_string();
    assert!(message.contains("timeout"), "{message}");
    assert_eq!(cache.path().join("models--a--b/blobs").read_dir().unwrap().count(), 0);
}

#[test]
fn concurrent_fetches_all_get_the_file() {
    let folder = tempfile::tempdir().unwrap();
    for round in 0..10 {
        let hub = hub(&folder.path().join(round.to_string()));
        let fetch =
            || fs::read(hub.fetch("a/b", "main", "small", &|_, _| ()).unwrap().path).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| assert_eq!(fetch(), b"hello\n"));
            }
        });
    }
}
