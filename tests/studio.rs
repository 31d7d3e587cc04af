//! A root folder with one made-up creator, `me`, and the ways that tests drive the binary in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_synthetic::{Person, Take, Tracker};
use glam::Vec3;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub static PERSON: LazyLock<Person> = LazyLock::new(|| Person::new(Tracker::Mask));
pub const LATE: Take =
    Take { name: "late", seed: 1, clips: 14, clip_frames: 75, audio_lag_ms: 160 };
pub const EARLY: Take = Take { name: "early", seed: 2, audio_lag_ms: -140, ..LATE };
pub const LINE: Take = Take { name: "line", seed: 3, clips: 1, clip_frames: 300, audio_lag_ms: 0 };
pub const PROFILE: &str = "profiles/me.toml";
pub const FACE: &str = "checkpoints/me/face";
pub const OFFLINE_DRIVER: &str = "driver = 'spectral'";
pub const SMALL_SETTINGS: &str = "
[ceiling]
points = 400
[shapes]
rounds = 2
frames = 400
[rehearsal]
minutes = 2
[network]
width = 32
dilations = [1, 2, 4]
[loss]
points = 150
[train]
steps = 200
validate_every = 200
learning_rate = 0.003
";

pub fn recording(take: &Take) -> String {
    format!(
        "[[recording]]\nname = '{0}'\ntracks = '../footage/{0}'\nsound = '../footage/{0}.wav'\nfps = 25\n",
        take.name
    )
}

pub fn profile() -> String {
    format!(
        "{OFFLINE_DRIVER}\nfaces = '../footage/faces.npy'\n{}{}{SMALL_SETTINGS}",
        recording(&LATE),
        recording(&EARLY)
    )
}

pub struct Studio {
    root: TempDir,
    /// Otherwise every adapter is hidden, so that a test does the same on any machine.
    pub sees_gpu: bool,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Studio {
    pub fn empty() -> Self {
        Self { root: tempfile::tempdir().unwrap(), sees_gpu: false }
    }

    /// Footage, but no profile.
    pub fn filmed() -> Self {
        let studio = Self::empty();
        [LATE, EARLY].iter().for_each(|take| take.write(&PERSON, &studio.path("footage")).unwrap());
        LINE.write_audio(&studio.path("footage")).unwrap();
        studio
    }

    /// A copy of a creator who is built, signed off and promoted once for the whole suite.
    pub fn promoted() -> Self {
        static ORIGINAL: LazyLock<PathBuf> = LazyLock::new(|| {
            let studio = Studio::filmed();
            studio.write(PROFILE, &profile());
            studio.expect(3, "build me");
            studio.expect(0, "signoff me identity --note fine --by test");
            studio.expect(0, "signoff me timing --note fine --by test");
            studio.expect(3, "build me");
            studio.expect(0, "promote me --wrong 'it is a test'");
            studio.keep("promoted")
        });
        Self::copy_of(&ORIGINAL)
    }

    /// For a static, which is never dropped: a copy where the next run replaces it.
    pub fn keep(self, name: &str) -> PathBuf {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        drop(fs::remove_dir_all(&kept));
        copy(self.root.path(), &kept);
        kept
    }

    pub fn copy_of(folder: &Path) -> Self {
        let studio = Self::empty();
        copy(folder, studio.root.path());
        studio
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = String::from_utf8(self.bytes(name)).unwrap();
        assert!(text.contains(from), "{name} has no {from}");
        self.write(name, &text.replacen(from, to, 1));
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// Rewrites a clip's points, and keeps its frame numbers.
    pub fn change_clip(&self, name: &str, change: impl FnOnce(&mut Vec<Vec<Vec3>>)) {
        let mut file = NpzReader::open(&self.path(name)).unwrap();
        let (mut verts, frames) =
            (file.point_sets("verts").unwrap(), file.list::<u32>("frames").unwrap());
        change(&mut verts);
        let mut file = NpzWriter::create(&self.path(name)).unwrap();
        file.point_sets("verts", &verts).unwrap();
        file.list("frames", &frames).unwrap();
        file.finish().unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        self.command_under(&[], line)
    }

    /// `wrapper` is a program with its arguments, which runs the rest of its command line.
    pub fn command_under(&self, wrapper: &[&str], line: &str) -> Command {
        let words = [wrapper, &[env!("CARGO_BIN_EXE_alive")]].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).args(shlex::split(line).unwrap()).current_dir(self.root.path());
        command.env_remove("ALIVE_COMMAND");
        command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.path("hub"));
        if !self.sees_gpu {
            let lists = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"];
            command.envs(lists.map(|list| (list, self.path("no-drivers.json"))));
        }
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Ran { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.code, code, "alive {line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// Expects exit code 1 and one message that holds all of `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) {
        let stderr = self.expect(1, line).stderr;
        let message =
            Vec::from_iter(stderr.lines().skip_while(|line| !line.starts_with("error: ")));
        assert!(
            message.len() == 1 && words.iter().all(|w| message[0].contains(w)),
            "{words:?} in {stderr}"
        );
    }

    /// What a command prints with `--json`.
    #[track_caller]
    pub fn answer(&self, code: i32, line: &str) -> Value {
        serde_json::from_str(&self.expect(code, &format!("{line} --json")).stdout).unwrap()
    }

    pub fn status(&self) -> Value {
        self.answer(0, "status me")
    }

    pub fn review_states(&self) -> Vec<String> {
        let status = self.status();
        let reviews = status["reviews"].as_array().unwrap().iter();
        reviews.map(|review| review["state"].as_str().unwrap().to_owned()).collect()
    }

    /// The hash of each file under a folder.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in self.path(folder).read_dir().unwrap().flatten() {
            let name = format!("{folder}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                files.extend(self.files(&name));
            } else {
                files.insert(name.clone(), format!("{:x}", Sha256::digest(self.bytes(&name))));
            }
        }
        files
    }

    /// Adds a line to a recording in the profile.
    pub fn add_to(&self, take: &Take, line: &str) {
        let name = format!("name = '{}'\n", take.name);
        self.edit(PROFILE, &name, &format!("{name}{line}\n"));
    }

    /// The stored split's clips of one recording and part, as their first frames.
    pub fn clips_in(&self, take: &Take, part: &str) -> Vec<u32> {
        let split = self.json("creators/me/split.json");
        let clips = split["clips"].as_array().unwrap().iter();
        let clips = clips.filter(|clip| clip["recording"] == take.name && clip["part"] == part);
        clips.map(|clip| clip["frames"][0].as_u64().unwrap() as u32).collect()
    }

    /// The jobs that a build would run.
    pub fn pending(&self) -> Vec<String> {
        let said = self.expect(0, "build me --dry-run").stdout;
        let job = |line: &str| Some(line.strip_prefix("would run ")?.split(':').next()?.to_owned());
        said.lines().filter_map(job).collect()
    }

    /// The controls that `who` gives for [`LINE`].
    pub fn performed(&self, who: &str) -> Vec<f32> {
        self.expect(0, &format!("perform {who} footage/line.wav -o line.npz --controls-only"));
        NpzReader::open(&self.path("line.npz")).unwrap().flat("controls", &[None, None]).unwrap()
    }
}

/// Copies a folder, keeping links as links.
pub fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-RP").arg(from.join(".")).arg(to).status().unwrap().success());
}
