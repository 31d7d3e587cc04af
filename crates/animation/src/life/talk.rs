//! When the character speaks, and what else the conversation is doing.

use std::ops::Range;

/// A longer pause ends a turn.
const TURN_PAUSE_SECONDS: f64 = 1.5;

/// What a host knows, and the sound does not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    pub speaking: bool,
    pub listening: bool,
    pub thinking: bool,
}

/// Both lists are in order, in seconds.
#[derive(Default)]
pub(crate) struct Talk {
    phrases: Vec<Range<f64>>,
    turns: Vec<Range<f64>>,
    pub conversation: Conversation,
}

fn first_not_over(all: &[Range<f64>], now: f64) -> Option<&Range<f64>> {
    all.get(all.partition_point(|own| own.end <= now))
}

impl Talk {
    pub fn add(&mut self, phrase: Range<f64>) {
        match self.turns.last_mut() {
            Some(turn) if phrase.start - turn.end < TURN_PAUSE_SECONDS => turn.end = phrase.end,
            _ => self.turns.push(phrase.clone()),
        }
        self.phrases.push(phrase);
    }

    pub fn end_at(&mut self, now: f64) {
        for all in [&mut self.phrases, &mut self.turns] {
            all.retain(|own| own.start < now);
            all.last_mut().into_iter().for_each(|last| last.end = last.end.min(now));
        }
    }

    /// The one that is being spoken, or else the next.
    pub fn phrase(&self, now: f64) -> Option<&Range<f64>> {
        first_not_over(&self.phrases, now)
    }

    /// The one that is under way, or else the next.
    pub fn turn(&self, now: f64) -> Option<&Range<f64>> {
        first_not_over(&self.turns, now)
    }

    pub fn is_speaking(&self, now: f64) -> bool {
        self.phrase(now).is_some_and(|phrase| phrase.start <= now)
    }

    pub fn has_the_turn(&self, now: f64) -> bool {
        self.conversation.speaking || self.turn(now).is_some_and(|turn| turn.start <= now)
    }
}
