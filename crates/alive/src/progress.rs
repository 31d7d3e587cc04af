//! Shows progress on stderr: as a bar on a terminal, or as an occasional line in a log.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use alive_project::Event;
use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::note;

const LOG_EVERY: Duration = Duration::from_secs(15);
const OFFLINE_HINT: &str = "The speech model is not on this machine yet, and is downloaded once. To \
    work offline instead, stop now and put driver = \"spectral\" at the top of the profile.";

const OFFLINE_FLAG_HINT: &str = "The speech model is not on this machine yet, and is downloaded once. \
    To work offline instead, stop now and give --driver spectral.";

#[derive(Default)]
pub struct Progress {
    running: Mutex<Option<RunningJob>>,
    /// A notice that is printed once, before the first download.
    download_notice: Mutex<Option<&'static str>>,
}

struct RunningJob {
    job: String,
    bar: ProgressBar,
    last_log: Instant,
}

impl Progress {
    /// Makes a reporter that mentions the offline driver before the first download.
    pub fn for_training() -> Self {
        Self { download_notice: Some(OFFLINE_HINT).into(), ..Self::default() }
    }

    pub fn for_base() -> Self {
        Self { download_notice: Some(OFFLINE_FLAG_HINT).into(), ..Self::default() }
    }

    pub fn show<'a>(&self, event: impl Into<Event<'a>>) {
        match event.into() {
            Event::Started { job } => self.start(job, job),
            Event::Downloading { file, done_bytes, bytes } => {
                self.download(file, done_bytes, bytes)
            }
            Event::Progress { done, total } => self.advance(done, total),
            Event::InstallingTracker { folder } => self.note_above_bar(format!(
                "MediaPipe is not on this machine yet, and is installed once from PyPI into {} (about 200 MB).",
                folder.display()
            )),
            Event::TrackingResumed { seconds } => self.note_above_bar(format!("clips: resumes {seconds:.0} s into the video")),
            Event::TrainingOn { device } => self.note_above_bar(format!("train: on {device}")),
            Event::Resumed { seed, step } => self.note_above_bar(format!("train: seed {seed} resumes at step {step}")),
            Event::Skipped { reason } => self.note_above_bar(format!("Skipped {reason}")),
            Event::Finished { job, elapsed } => {
                self.clear();
                note(format!("{job}: done in {:.1} s", elapsed.as_secs_f32()));
            }
            Event::Trying { settings, trial, count } => {
                self.clear();
                note(format!("Trial {trial} of {count}: {settings}"));
            }
        }
    }

    pub fn clear(&self) {
        self.set_running(None);
    }

    fn note_above_bar(&self, text: String) {
        self.update(|running| running.bar.suspend(|| note(text)));
    }

    /// Replaces the job's progress bar with the download's until the download ends.
    fn download(&self, file: &str, done_bytes: u64, bytes: u64) {
        let (mut job, mut is_new) = (String::new(), false);
        self.update(|running| (job, is_new) = (running.job.clone(), running.bar.prefix() != file));
        if is_new {
            self.clear();
            let notice = self.download_notice.lock().expect("the lock is not poisoned").take();
            notice.into_iter().for_each(note);
            note(format!("Downloading {file} ({})", HumanBytes(bytes)));
            self.start(&job, file);
        }
        self.advance(done_bytes as usize, bytes as usize);
        if done_bytes == bytes {
            self.start(&job, &job);
        }
    }

    fn start(&self, job: &str, label: &str) {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let bar =
            bar.with_style(style("{spinner} {prefix} {elapsed}")).with_prefix(label.to_owned());
        if std::io::stderr().is_terminal() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        self.set_running(Some(RunningJob { job: job.into(), bar, last_log: Instant::now() }));
    }

    fn advance(&self, done: usize, total: usize) {
        self.update(|RunningJob { bar, last_log, .. }| {
            if bar.length().is_none() {
                bar.set_style(style("{spinner} {prefix} [{bar:30}] {percent}%, about {eta} left"));
                bar.set_length(total as u64);
                // A resumed job starts part-way, and that head start must not skew the estimate.
                bar.set_position(done as u64);
                bar.reset_eta();
            }
            bar.set_position(bar.position().max(done as u64));
            if bar.is_hidden() && last_log.elapsed() > LOG_EVERY {
                *last_log = Instant::now();
                let (percent, left) = (100 * done / total.max(1), HumanDuration(bar.eta()));
                note(format!("{}: {percent}%, about {left:#} left", bar.prefix()));
            }
        });
    }

    fn update(&self, change: impl FnOnce(&mut RunningJob)) {
        self.running.lock().expect("the lock is not poisoned").as_mut().map(change);
    }

    fn set_running(&self, running: Option<RunningJob>) {
        *self.running.lock().expect("the lock is not poisoned") = running;
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> ")
}
