//! Text files as people and spreadsheets save them.

pub mod keys;
mod table;

pub use table::{Table, TableError};

/// UTF-8 with or without a byte-order mark, or UTF-16 with one; `None` for anything else.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit))).ok()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    }
}

/// For files in which only a title could hold other than ASCII, so that an old code page does no harm.
pub fn decode_loosely(bytes: &[u8]) -> String {
    decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into())
}

/// What is wrong with a TOML text, and where, as one line.
pub fn located(text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let line = before.matches('\n').count();
    let remedy = if text.lines().nth(line).is_some_and(|line| line.contains('\\')) {
        "Write a path that has backslashes in 'single quotes'"
    } else {
        "Correct that line"
    };
    format!("line {}: {}. {remedy}", line + 1, error.message().trim().replace('\n', "; "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_reads_alike_however_an_editor_saved_it() {
        for bytes in
            [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"]
        {
            assert_eq!(super::decode(bytes).unwrap(), "é");
        }
    }
}
