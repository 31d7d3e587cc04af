//! Downloads files from Hugging Face into its standard cache, and checks their hashes.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sha2::Digest;
use ureq::Body;
use ureq::http::{Request, Response};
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
    /// A request fails once the server has sent nothing for this long.
    pub read_timeout: Duration,
}

pub struct CachedFile {
    pub path: PathBuf,
    pub commit: String,
}

/// The metadata that the hub reports for a file before it is downloaded.
struct FileMetadata {
    commit: String,
    /// The SHA-256 of a large file, or the git blob hash of a small one.
    hash: String,
    bytes: u64,
}

fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a repository or revision name is safe in a URL and as a folder name.
pub fn is_safe_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl Hub {
    /// Reads the same environment variables as Hugging Face's tools.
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
            read_timeout: Duration::from_secs(300),
        }
    }

    /// Fetches a file of `owner/name` at a branch or commit. An intact cached copy needs no network.
    ///
    /// `progress` receives the number of bytes downloaded and the total.
    pub fn fetch(
        &self,
        repository: &str,
        revision: &str,
        file: &str,
        progress: &dyn Fn(u64, u64),
    ) -> Result<CachedFile, HubError> {
        let folder = self.cache.join(format!("models--{}", repository.replace('/', "--")));
        let ref_path = folder.join("refs").join(revision);
        let snapshot_at = |commit: String| CachedFile {
            path: folder.join("snapshots").join(&commit).join(file),
            commit,
        };
        let commit = fs::read_to_string(&ref_path).unwrap_or(revision.into());
        let cached = snapshot_at(commit.trim().into());
        // A symlink's target is named after the file's hash. A plain file cannot be checked.
        let is_intact = match fs::read_link(&cached.path) {
            Ok(blob) => {
                has_hash(&cached.path, &blob.file_name().unwrap_or_default().to_string_lossy())
            }
            Err(_) => cached.path.is_file(),
        };
        if is_intact {
            return Ok(cached);
        }

        let endpoint = self.endpoint.trim_end_matches('/');
        let url = format!("{endpoint}/{repository}/resolve/{revision}/{file}");
        let metadata =
            self.metadata(&url).map_err(|cause| HubError::Download { url: url.clone(), cause })?;
        let (blob, fetched) =
            (folder.join("blobs").join(&metadata.hash), snapshot_at(metadata.commit.clone()));
        if !has_hash(&blob, &metadata.hash) {
            self.download(&url, &metadata, &blob, progress)?;
        }
        create_atomically(&fetched.path, |partial| link(&blob, partial))?;
        if revision != fetched.commit {
            create_atomically(&ref_path, |partial| fs::write(partial, &fetched.commit))?;
        }
        Ok(fetched)
    }

    fn request(&self, method: &str, url: &str, redirects: u32) -> Result<Response<Body>, String> {
        if self.offline {
            return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
        }
        #[expect(deprecated, reason = "aws-lc adds post-quantum key exchange, and minutes of C")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_per_read(Some(self.read_timeout))
            .max_redirects(redirects)
            .max_redirects_will_error(redirects > 0);
        let mut request = Request::builder().method(method).uri(url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(()).map_err(|e| e.to_string())?;
        config.build().new_agent().run(request).map_err(|e| e.to_string())
    }

    /// The hub gives a large file's hash only in a redirect's headers, so try without following it.
    fn metadata(&self, url: &str) -> Result<FileMetadata, String> {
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
                return Ok(FileMetadata { commit, hash, bytes: bytes.unwrap_or(0) });
            }
        }
        Err("the server reports no hash for it".into())
    }

    fn download(
        &self,
        url: &str,
        metadata: &FileMetadata,
        blob: &Path,
        progress: &dyn Fn(u64, u64),
    ) -> Result<(), HubError> {
        let error = |cause: String| HubError::Download { url: url.into(), cause };
        let folder = blob.parent().unwrap_or(blob);
        let partial =
            fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
        let mut partial = partial.map_err(cache_error(folder))?;
        progress(0, metadata.bytes.max(1));
        let mut body = self.request("GET", url, 10).map_err(error)?.into_body().into_reader();
        let (mut buffer, mut done) = (vec![0; 1 << 18], 0);
        while let count @ 1.. = body.read(&mut buffer).map_err(|cause| error(cause.to_string()))? {
            partial.write_all(&buffer[..count]).map_err(cache_error(blob))?;
            done += count as u64;
            progress(done, metadata.bytes.max(done));
        }
        if !has_hash(partial.path(), &metadata.hash) {
            return Err(error("the downloaded file does not match its hash".into()));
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
    let actual = File::open(path).and_then(|file| match expected.len() {
        40 => {
            let start = format!("blob {}\0", file.metadata()?.len());
            digest(file, sha1::Sha1::new_with_prefix(start))
        }
        _ => digest(file, sha2::Sha256::new()),
    });
    actual.is_ok_and(|actual| actual == expected)
}

/// Creates `path` atomically, because another build may be fetching or reading it.
fn create_atomically(path: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Result<(), HubError> {
    let folder = path.parent().unwrap_or(path);
    let temporary =
        fs::create_dir_all(folder).and_then(|()| tempfile::Builder::new().make_in(folder, make));
    temporary.and_then(|temporary| Ok(temporary.persist(path)?)).map_err(cache_error(path))
}

fn link(blob: &Path, snapshot: &Path) -> io::Result<()> {
    #[cfg(unix)]
    let target = Path::new("../../blobs").join(blob.file_name().unwrap_or_default());
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, snapshot);
    #[cfg(not(unix))]
    return fs::hard_link(blob, snapshot);
}
