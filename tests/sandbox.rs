//! A temporary root folder with one synthetic creator, `me`, and helpers that run the binary in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_synthetic::{Person, Take, Tracker};
use glam::Vec3;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub static PERSON: LazyLock<Person> = LazyLock::new(|| Person::new(Tracker::Mask));
/// `LATE` and `EARLY` are the two recordings, named for whether their audio is late or early.
pub const LATE: Take =
    Take { name: "late", seed: 1, clips: 14, clip_frames: 75, audio_lag_ms: 160 };
pub const EARLY: Take = Take { name: "early", seed: 2, audio_lag_ms: -140, ..LATE };
/// Speech that is in no recording, for testing inference.
pub const LINE: Take = Take { name: "line", seed: 3, clips: 1, clip_frames: 300, audio_lag_ms: 0 };
const SHORT: Take = Take { name: "short", clip_frames: 100, ..LINE };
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

/// Reads JSON values, and panics if one has another type.
pub trait Json {
    fn number(&self) -> f64;
    fn string(&self) -> &str;
    fn items(&self) -> &[Value];
}

impl Json for Value {
    #[track_caller]
    fn number(&self) -> f64 {
        self.as_f64().unwrap()
    }

    #[track_caller]
    fn string(&self) -> &str {
        self.as_str().unwrap()
    }

    #[track_caller]
    fn items(&self) -> &[Value] {
        self.as_array().unwrap()
    }
}

pub struct Sandbox {
    root: TempDir,
    /// GPUs are hidden unless this is set, so that a test behaves the same on any machine.
    pub allow_gpu: bool,
}

pub struct RunOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn empty() -> Self {
        Self { root: tempfile::tempdir().unwrap(), allow_gpu: false }
    }

    pub fn with_footage() -> Self {
        let sandbox = Self::empty();
        [LATE, EARLY]
            .iter()
            .for_each(|take| take.write(&PERSON, &sandbox.path("footage")).unwrap());
        LINE.write_audio(&sandbox.path("footage")).unwrap();
        sandbox
    }

    /// Returns a fresh copy of a root with a promoted creator. The suite builds the original once.
    pub fn promoted() -> Self {
        static ORIGINAL: LazyLock<PathBuf> = LazyLock::new(|| {
            let sandbox = Sandbox::with_footage();
            sandbox.write(PROFILE, profile());
            sandbox.expect(3, "build me");
            sandbox.expect(0, "signoff me identity --note fine --by test");
            sandbox.expect(0, "signoff me timing --note fine --by test");
            sandbox.expect(3, "build me");
            sandbox.expect(0, "promote me --wrong 'it is a test'");
            sandbox.persist("promoted")
        });
        Self::copy_of(&ORIGINAL)
    }

    /// Copies the root to a fixed folder, which the next test run replaces. A `TempDir` in a
    /// static would never be deleted.
    pub fn persist(self, name: &str) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        drop(fs::remove_dir_all(&folder));
        copy(self.root.path(), &folder);
        folder
    }

    pub fn copy_of(folder: &Path) -> Self {
        let sandbox = Self::empty();
        copy(folder, sandbox.root.path());
        sandbox
    }

    pub fn with_short_audio(self) -> Self {
        SHORT.write_audio(&self.path("footage")).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn samples(&self, name: &str) -> Vec<f32> {
        let mut samples = Vec::new();
        alive_media::stream_audio(&self.path(name), &mut |chunk| samples.extend(chunk)).unwrap();
        samples
    }

    pub fn say(&self, voice: &str, text: &str, name: &str) {
        let mut espeak = Command::new("espeak-ng");
        espeak.args(["-v", voice, "-w"]).arg(self.path(name)).arg(text);
        assert!(espeak.status().expect("the tests need espeak-ng").success());
    }

    pub fn ffmpeg(&self, arguments: &str) {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-y"]).args(arguments.split(' ')).current_dir(self.root.path());
        assert!(ffmpeg.status().expect("the tests need ffmpeg").success(), "{arguments}");
    }

    pub fn npz(&self, name: &str) -> NpzReader {
        NpzReader::open(&self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.text(name);
        assert!(text.contains(from), "{name} has no {from}");
        self.write(name, text.replacen(from, to, 1));
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    /// Rewrites a clip's points, and keeps its frame numbers.
    pub fn edit_clip(&self, name: &str, change: impl FnOnce(&mut Vec<Vec<Vec3>>)) {
        let mut file = self.npz(name);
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

    /// Runs alive through `wrapper`, which is a program such as `strace` with its arguments.
    pub fn command_under(&self, wrapper: &[&str], line: &str) -> Command {
        let binary = std::env::var("ALIVE_TEST_BINARY");
        let words = [wrapper, &[binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_alive"))]].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).args(shlex::split(line).unwrap()).current_dir(self.root.path());
        command.env_remove("ALIVE_COMMAND");
        command.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", self.path("hub"));
        if !self.allow_gpu {
            let lists = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"];
            command.envs(lists.map(|list| (list, self.path("no-drivers.json"))));
        }
        command
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> RunOutput {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        RunOutput { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> RunOutput {
        let output = self.run(line);
        assert_eq!(output.code, code, "alive {line}\n{}{}", output.stdout, output.stderr);
        output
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

    #[track_caller]
    pub fn run_json(&self, code: i32, line: &str) -> Value {
        serde_json::from_str(&self.expect(code, &format!("{line} --json")).stdout).unwrap()
    }

    pub fn status(&self) -> Value {
        self.run_json(0, "status me")
    }

    pub fn review_states(&self) -> Vec<String> {
        let status = self.status();
        let reviews = status["reviews"].items().iter();
        reviews.map(|review| review["state"].string().to_owned()).collect()
    }

    pub fn hashes(&self, folder: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in self.path(folder).read_dir().unwrap().flatten() {
            let name = format!("{folder}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                files.extend(self.hashes(&name));
            } else {
                files.insert(name.clone(), format!("{:x}", Sha256::digest(self.bytes(&name))));
            }
        }
        files
    }

    pub fn add_setting(&self, take: &Take, line: &str) {
        let name = format!("name = '{}'\n", take.name);
        self.edit(PROFILE, &name, &format!("{name}{line}\n"));
    }

    /// The first frame of each clip in one recording and one subset of the stored split.
    pub fn clips_in(&self, take: &Take, subset: &str) -> Vec<u32> {
        let split = self.json("creators/me/split.json");
        let clips = split["clips"].items().iter();
        let clips = clips.filter(|clip| clip["recording"] == take.name && clip["part"] == subset);
        clips.map(|clip| clip["frames"][0].as_u64().unwrap() as u32).collect()
    }

    /// The jobs that a build would run.
    pub fn pending(&self) -> Vec<String> {
        let stdout = self.expect(0, "build me --dry-run").stdout;
        let job = |line: &str| Some(line.strip_prefix("would run ")?.split(':').next()?.to_owned());
        stdout.lines().filter_map(job).collect()
    }

    /// Lip-syncs [`LINE`] with a creator or checkpoint, and returns the controls.
    pub fn perform_line(&self, model: &str) -> Vec<f32> {
        self.expect(0, &format!("perform {model} footage/line.wav -o line.npz --controls-only"));
        self.npz("line.npz").flat("controls", &[None, None]).unwrap()
    }
}

/// Copies a folder, keeping links as links.
pub fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    assert!(Command::new("cp").arg("-RP").arg(from.join(".")).arg(to).status().unwrap().success());
}
