//! Files from Hugging Face, kept in the cache that its own tools use, and checked against their hashes.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::Digest;
use ureq::tls::{RootCerts, TlsConfig};

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error(
        "{url}: cannot be downloaded ({cause}). Check the model's name and the network, or fetch its \
         files elsewhere and give their folder as the driver. The `spectral` driver needs no download"
    )]
    Download { url: String, cause: String },
    #[error("{}: {cause}. Check its permissions and the free disk space, or set HF_HOME", path.display())]
    Cache { path: PathBuf, cause: io::Error },
}

pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub offline: bool,
}

pub struct Fetched {
    pub path: PathBuf,
    pub commit: String,
}

/// What the hub says of a file before it is downloaded.
struct Listing {
    commit: String,
    /// SHA-256 for a large file, and git's own hash for a small one.
    hash: String,
    bytes: u64,
}

fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a repository's or a revision's name is safe in an address and as a folder.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl Hub {
    /// Set up by the variables that Hugging Face's own tools read.
    pub fn from_environment() -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let folder = |name: &str| variable(name).map(PathBuf::from);
        let caches = folder("XDG_CACHE_HOME")
            .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"));
        let home = folder("HF_HOME").unwrap_or(caches.join("huggingface"));
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            cache: folder("HF_HUB_CACHE").unwrap_or(home.join("hub")),
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| !["0", "false"].contains(&value.to_lowercase().as_str())),
        }
    }

    /// A file of `owner/name` at a branch or commit. A whole copy in the cache needs no network.
    ///
    /// `progress` gets the bytes downloaded, and how many there are.
    pub fn fetch(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Fetched, HubError> {
        let folder = self.cache.join(format!("models--{}", repository.replace('/', "--")));
        let reference = folder.join("refs").join(revision);
        let at = |commit: String| Fetched {
            path: folder.join("snapshots").join(&commit).join(file),
            commit,
        };
        let known =
            at(fs::read_to_string(&reference)
                .map_or(revision.into(), |commit| commit.trim().into()));
        // A link's target is named for its hash. Where there are no links, the file is taken as it is.
        let is_whole = match fs::read_link(&known.path) {
            Ok(blob) => {
                has_hash(&known.path, &blob.file_name().unwrap_or_default().to_string_lossy())
            }
            Err(_) => known.path.is_file(),
        };
        if is_whole {
            return Ok(known);
        }

        let url = format!(
            "{}/{repository}/resolve/{revision}/{file}",
            self.endpoint.trim_end_matches('/')
        );
        let listing =
            self.list(&url).map_err(|cause| HubError::Download { url: url.clone(), cause })?;
        let (blob, fetched) =
            (folder.join("blobs").join(&listing.hash), at(listing.commit.clone()));
        if !has_hash(&blob, &listing.hash) {
            self.download(&url, &listing, &blob, progress)?;
        }
        put(&fetched.path, |partial| link(&blob, partial))?;
        if revision != fetched.commit {
            put(&reference, |partial| fs::write(partial, &fetched.commit))?;
        }
        Ok(fetched)
    }

    fn request(
        &self,
        method: &str,
        url: &str,
        redirects: u32,
    ) -> Result<ureq::http::Response<ureq::Body>, String> {
        if self.offline {
            return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
        }
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_recv_response(Some(Duration::from_secs(300)))
            .max_redirects(redirects)
            .max_redirects_will_error(redirects > 0);
        let request = ureq::http::Request::builder().method(method).uri(url);
        let request = self.token.iter().fold(request, |request, token| {
            request.header("authorization", format!("Bearer {token}"))
        });
        config
            .build()
            .new_agent()
            .run(request.body(()).map_err(|e| e.to_string())?)
            .map_err(|e| e.to_string())
    }

    /// The hub answers for a large file with a redirect to its storage, and only that holds the hash.
    fn list(&self, url: &str) -> Result<Listing, String> {
        for redirects in [0, 5] {
            let response = self.request("HEAD", url, redirects)?;
            let header = |names: &[&str]| {
                let value =
                    names.iter().find_map(|&name| response.headers().get(name))?.to_str().ok()?;
                Some(value.trim_start_matches("W/").trim_matches('"').to_lowercase())
            };
            let [commit, hash] = [&["x-repo-commit"][..], &["x-linked-etag", "etag"]]
                .map(|names| header(names).filter(|text| is_hash(text)));
            let bytes =
                header(&["x-linked-size", "content-length"]).and_then(|size| size.parse().ok());
            if let (Some(commit), Some(hash)) = (commit, hash) {
                return Ok(Listing { commit, hash, bytes: bytes.unwrap_or(0) });
            }
        }
        Err("the server states no hash for it".into())
    }

    fn download(
        &self,
        url: &str,
        listing: &Listing,
        blob: &Path,
        progress: &dyn Fn(u64, u64),
    ) -> Result<(), HubError> {
        let failed = |cause: String| HubError::Download { url: url.into(), cause };
        let folder = blob.parent().unwrap_or(blob);
        let partial =
            fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
        let mut partial = partial.map_err(cache_error(folder))?;
        progress(0, listing.bytes.max(1));
        let mut body = self.request("GET", url, 10).map_err(failed)?.into_body().into_reader();
        let (mut buffer, mut done) = (vec![0; 1 << 18], 0);
        while let count @ 1.. = body.read(&mut buffer).map_err(|cause| failed(cause.to_string()))? {
            partial.write_all(&buffer[..count]).map_err(cache_error(blob))?;
            done += count as u64;
            progress(done, listing.bytes.max(done));
        }
        if !has_hash(partial.path(), &listing.hash) {
            return Err(failed("what arrived does not match its hash".into()));
        }
        partial.persist(blob).map(drop).map_err(|error| cache_error(blob)(error.error))
    }
}

fn cache_error(path: &Path) -> impl Fn(io::Error) -> HubError {
    move |cause| HubError::Cache { path: path.into(), cause }
}

fn has_hash(path: &Path, expected: &str) -> bool {
    fn digest(mut file: File, mut hasher: impl Digest + Write) -> io::Result<String> {
        io::copy(&mut file, &mut hasher)?;
        Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    }
    let found = File::open(path).and_then(|file| match expected.len() {
        40 => {
            let start = format!("blob {}\0", file.metadata()?.len());
            digest(file, sha1::Sha1::new_with_prefix(start))
        }
        _ => digest(file, sha2::Sha256::new()),
    });
    found.is_ok_and(|found| found == expected)
}

/// In one step, as another build may be fetching or reading the same file.
fn put(path: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Result<(), HubError> {
    let folder = path.parent().unwrap_or(path);
    let made =
        fs::create_dir_all(folder).and_then(|()| tempfile::Builder::new().make_in(folder, make));
    made.and_then(|made| Ok(made.persist(path)?)).map_err(cache_error(path))
}

fn link(blob: &Path, snapshot: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(
        Path::new("../../blobs").join(blob.file_name().unwrap_or_default()),
        snapshot,
    );
    #[cfg(not(unix))]
    return fs::hard_link(blob, snapshot);
}
