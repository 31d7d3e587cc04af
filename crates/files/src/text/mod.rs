//! Reads text files in the encodings and dialects that editors and spreadsheets produce.

pub mod keys;
mod table;

pub use table::{Table, TableError};

/// Decodes UTF-8 with or without a byte-order mark, or UTF-16 with one. Anything else gives `None`.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then(|| text.into_owned())
}

/// Works like [`decode`], but replaces malformed bytes with U+FFFD. It suits files that are ASCII
/// apart from a title, which may be in a legacy code page.
pub fn decode_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Describes a TOML error in one line, with its line number and a remedy.
pub fn describe_toml_error(text: &str, error: &toml::de::Error) -> String {
    let prefix = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let line = prefix.matches('\n').count();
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
        let raw = [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"];
        raw.into_iter().for_each(|bytes| assert_eq!(super::decode(bytes).unwrap(), "é"));
        assert_eq!(super::decode(b"caf\xe9,1"), None);
        assert_eq!(super::decode_lossy(b"caf\xe9,1"), "caf\u{fffd},1");
    }
}
