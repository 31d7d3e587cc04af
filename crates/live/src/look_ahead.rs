//! How far a stream hears past a frame before it gives that frame.

use std::str::FromStr;

use alive_release::Inference;
use serde::Deserialize;

use crate::{LiveError, Result};

pub(crate) const ROW_MS: usize = 20;
/// Models that start from a base are trained for this look-ahead.
const TRAINED_MS: usize = 120;
/// With sound to spare, a stream hears at least this far ahead. Further makes no difference.
const SPARE_MS: usize = 640;
/// The rows of a step, and the rows that it hears before them, for a quick driver and a slow one.
const QUICK_ROWS: [usize; 2] = [2, 150];
const SLOW_ROWS: [usize; 2] = [20, 75];
const HINT: &str = "give milliseconds from 40 to 2000";

/// A look-ahead that a user asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "usize")]
pub struct LookAhead(usize);

impl TryFrom<usize> for LookAhead {
    type Error = &'static str;

    fn try_from(milliseconds: usize) -> Result<Self, Self::Error> {
        (40..=2000).contains(&milliseconds).then_some(Self(milliseconds)).ok_or(HINT)
    }
}

impl FromStr for LookAhead {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<usize>().map_err(|_| HINT)?.try_into()
    }
}

/// Returns the look-ahead that a stream of this model would have.
pub fn look_ahead_ms(inference: &Inference, asked: Option<LookAhead>) -> Result<usize> {
    Ok(Steps::new(inference, asked)?.look_ahead_ms)
}

/// A stream runs its model once for each step. The look-ahead counts from the step's start.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    pub rows: usize,
    pub past_rows: usize,
    pub look_ahead_ms: usize,
    /// How far a step hears when more sound has arrived than it needs.
    pub spare_rows: usize,
}

impl Steps {
    pub fn new(inference: &Inference, asked: Option<LookAhead>) -> Result<Self> {
        let (parts, is_quick) = (&inference.model().parts, inference.driver().is_quick());
        let [rows, past_rows] = if is_quick { QUICK_ROWS } else { SLOW_ROWS };
        let (min_ms, context_ms) =
            (ROW_MS * rows, ROW_MS * parts.correction.layout.network.context_rows());
        let full_ms = min_ms + context_ms.clamp(SPARE_MS, 2 * SPARE_MS);
        let default_ms = if is_quick && parts.base.is_some() { TRAINED_MS } else { full_ms };
        let look_ahead_ms = asked.map_or(default_ms, |asked| asked.0);
        if look_ahead_ms < min_ms {
            return Err(LiveError::ShortLookAhead { min_ms });
        }
        Ok(Self { rows, past_rows, look_ahead_ms, spare_rows: full_ms.max(look_ahead_ms) / ROW_MS })
    }

    pub fn seconds(self) -> f64 {
        (self.rows * ROW_MS) as f64 / 1000.0
    }

    pub fn look_ahead_seconds(self) -> f64 {
        self.look_ahead_ms as f64 / 1000.0
    }
}
