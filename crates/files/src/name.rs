use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The name of a creator or a recording. It is safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // macOS stores an accent as a separate combining character, which is not alphanumeric.
        let may_be_accent = |c: char| !c.is_ascii() && !c.is_control() && !c.is_whitespace();
        let is_valid = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || may_be_accent(c) || "-_. ".contains(c))
            && !text.ends_with(['.', ' '])
            && text.len() <= 100;
        if is_valid {
            return Ok(Self(text));
        }
        Err(format!(
            "{text:?} cannot be a name, as names become file names. Start with a letter or digit, \
             use only those and - _ . or spaces (no slash), and keep it under 100 bytes"
        ))
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_leave_their_folder_or_read_as_flags_are_refused() {
        for good in ["me", "Dr K", "take-1.b", "Zoë_2", "Zoe\u{308}", "李"] {
            assert!(good.parse::<Name>().is_ok(), "{good}");
        }
        for bad in ["", "a/b", "a\\b", "..", ".hidden", "-x", "_template", "a ", "a@b", "a\nb"] {
            assert!(bad.parse::<Name>().is_err(), "{bad}");
        }
    }
}
