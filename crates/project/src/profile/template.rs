//! A new creator's profile.

use std::path::{Path, PathBuf};

use alive_files::{FileError, Name};

use crate::workspace::Creator;
use crate::{ProjectError, Result};

pub(super) const TEMPLATE: &str = include_str!("../../assets/template.toml");

impl Creator {
    /// Writes the commented template with a recording for each video, never over an existing profile.
    pub fn write_template(&self, videos: &[PathBuf], rig: Option<&Path>) -> Result<()> {
        let (mut blocks, mut names) = (String::new(), Vec::new());
        for video in videos {
            let stem = video.file_stem().unwrap_or_default().to_string_lossy();
            let tries =
                [stem.into()].into_iter().chain((1..).map(|number| format!("take{number}")));
            let mut tries = tries.filter_map(|name: String| name.parse::<Name>().ok());
            let name = tries.find(|name| !names.contains(&name.as_str().to_lowercase()));
            let name = name.expect("numbers do not run out");
            blocks +=
                &format!("[[recording]]\nname = \"{name}\"\nvideo = {}\n\n", self.named(video)?);
            names.push(name.as_str().to_lowercase());
        }
        let mut text = TEMPLATE.replacen("# One block for", &(blocks + "# One block for"), 1);
        if let Some(rig) = rig {
            text = text.replacen("# rig = \"head.dna\"", &format!("rig = {}", self.named(rig)?), 1);
        }
        let lock = self.lock()?;
        if self.profile().exists() {
            return Err(ProjectError::ProfileExists { path: self.profile() });
        }
        self.write_profile(&lock, &text)
    }

    /// A file under the root is named from the profile, so that the root can be moved.
    fn named(&self, file: &Path) -> Result<toml::Value> {
        let (whole, root) = (
            file.canonicalize().map_err(FileError::io(file))?,
            self.root().folder().canonicalize(),
        );
        let under_root =
            root.ok().and_then(|root| Some(Path::new("..").join(whole.strip_prefix(root).ok()?)));
        let unwritable = || ProjectError::Profile {
            path: file.into(),
            cause: "is a folder, or has a name that is not Unicode. Name a file, or rename it"
                .into(),
        };
        let text = under_root.as_ref().unwrap_or(&whole).to_str().filter(|_| whole.is_file());
        text.map(toml::Value::from).ok_or_else(unwritable)
    }
}
