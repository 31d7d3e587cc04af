//! A new creator's profile.

use std::path::{Path, PathBuf};

use alive_files::{FileError, Name};

use crate::{Creator, ProjectError, Result};

pub(super) const TEMPLATE: &str = include_str!("../../assets/template.toml");

impl Creator {
    /// Writes the template with one recording per video. It never overwrites a profile.
    pub fn write_template(&self, videos: &[PathBuf], rig: Option<&Path>) -> Result<()> {
        let (mut blocks, mut names) = (String::new(), Vec::new());
        for video in videos {
            let stem = video.file_stem().unwrap_or_default().to_string_lossy();
            let candidates =
                [stem.into()].into_iter().chain((1..).map(|number| format!("take{number}")));
            let mut candidates = candidates.filter_map(|name: String| name.parse::<Name>().ok());
            let name = candidates.find(|name| !names.contains(&name.as_str().to_lowercase()));
            let name = name.expect("numbers do not run out");
            let video = self.profile_path_to(video)?;
            blocks += &format!("[[recording]]\nname = \"{name}\"\nvideo = {video}\n\n");
            names.push(name.as_str().to_lowercase());
        }
        let mut text = TEMPLATE.replacen("# One block for", &(blocks + "# One block for"), 1);
        if let Some(rig) = rig {
            let line = format!("rig = {}", self.profile_path_to(rig)?);
            text = text.replacen("# rig = \"head.dna\"", &line, 1);
        }
        let lock = self.lock()?;
        if self.profile().exists() {
            return Err(ProjectError::ProfileExists { path: self.profile() });
        }
        self.write_profile(&lock, &text)
    }

    /// Returns the path as a profile should store it. A file under the root gets a relative path,
    /// so that the root can be moved.
    fn profile_path_to(&self, file: &Path) -> Result<toml::Value> {
        let absolute = file.canonicalize().map_err(FileError::io(file))?;
        let root = self.root().folder().canonicalize();
        let relative = root
            .ok()
            .and_then(|root| Some(Path::new("..").join(absolute.strip_prefix(root).ok()?)));
        let invalid = || ProjectError::Profile {
            path: file.into(),
            cause: "is a folder, or has a name that is not Unicode. Name a file, or rename it"
                .into(),
        };
        let text = relative.as_ref().unwrap_or(&absolute).to_str().filter(|_| absolute.is_file());
        text.map(toml::Value::from).ok_or_else(invalid)
    }
}
