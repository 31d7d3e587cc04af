//! Tracks when the character speaks, and the state of the conversation.

use std::ops::Range;

/// A speaking turn is a sequence of utterances. A pause longer than this ends it.
const TURN_PAUSE_SECONDS: f64 = 1.5;

/// The host application supplies this state, because it cannot be inferred from the audio.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    pub speaking: bool,
    pub listening: bool,
    pub thinking: bool,
}

/// The time ranges are in seconds, and sorted.
#[derive(Default)]
pub(crate) struct Talk {
    utterances: Vec<Range<f64>>,
    turns: Vec<Range<f64>>,
    /// The latest utterance and turn of a stream. They have no end while they go on.
    live_utterance: Range<f64>,
    live_turn: Range<f64>,
    pub conversation: Conversation,
}

fn current_or_next(ranges: &[Range<f64>], now: f64) -> Option<&Range<f64>> {
    ranges.get(ranges.partition_point(|range| range.end <= now))
}

/// Whether a time lies inside one of the utterances, which must be sorted.
pub fn is_speaking(utterances: &[Range<f64>], seconds: f64) -> bool {
    current_or_next(utterances, seconds).is_some_and(|utterance| utterance.start <= seconds)
}

impl Talk {
    pub fn add(&mut self, span: Range<f64>) {
        match self.turns.last_mut() {
            Some(turn) if span.start - turn.end < TURN_PAUSE_SECONDS => turn.end = span.end,
            _ => self.turns.push(span.clone()),
        }
        self.utterances.push(span);
    }

    pub fn follow_stream(&mut self, now: f64, is_speaking: bool) {
        let was_speaking = self.live_utterance.end > now;
        if is_speaking && !was_speaking {
            let turn_start = if self.live_turn.end > now { self.live_turn.start } else { now };
            (self.live_utterance, self.live_turn) = (now..f64::MAX, turn_start..f64::MAX);
        } else if was_speaking && !is_speaking {
            (self.live_utterance.end, self.live_turn.end) = (now, now + TURN_PAUSE_SECONDS);
        }
    }

    pub fn end_at(&mut self, now: f64) {
        for ranges in [&mut self.utterances, &mut self.turns] {
            ranges.retain(|range| range.start < now);
            ranges.last_mut().into_iter().for_each(|last| last.end = last.end.min(now));
        }
    }

    /// Returns the current utterance, or else the next.
    pub fn utterance(&self, now: f64) -> Option<&Range<f64>> {
        Some(&self.live_utterance)
            .filter(|live| live.end > now)
            .or(current_or_next(&self.utterances, now))
    }

    /// Returns the current turn, or else the next.
    pub fn turn(&self, now: f64) -> Option<&Range<f64>> {
        Some(&self.live_turn).filter(|live| live.end > now).or(current_or_next(&self.turns, now))
    }

    pub fn is_speaking(&self, now: f64) -> bool {
        self.utterance(now).is_some_and(|utterance| utterance.start <= now)
    }

    pub fn has_turn(&self, now: f64) -> bool {
        self.conversation.speaking || self.turn(now).is_some_and(|turn| turn.start <= now)
    }
}
