//! Measures the process's peak memory while some work runs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const SAMPLE_EVERY: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct PeakMemory(AtomicUsize);

impl PeakMemory {
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        let (sender, receiver) = channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while receiver.recv_timeout(SAMPLE_EVERY) == Err(RecvTimeoutError::Timeout) {
                    self.sample();
                }
            });
            let _stop_on_drop = sender;
            work()
        })
    }

    /// Returns the largest resident size since the last call.
    pub fn take_gigabytes(&self) -> f64 {
        self.sample();
        self.0.swap(0, Ordering::Relaxed) as f64 / 1e9
    }

    fn sample(&self) {
        let bytes = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
        self.0.fetch_max(bytes, Ordering::Relaxed);
    }
}
