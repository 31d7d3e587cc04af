use std::path::Path;

/// A stage of tracking. `Installing` comes once on each machine, before anything is downloaded.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Installing { folder: &'a Path },
    Resumed { seconds: f64 },
    Tracked { seconds: f64, total: f64 },
}
