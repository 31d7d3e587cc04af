//! Aligned columns for a terminal.

use std::io::Write;

use tabwriter::TabWriter;

pub fn table<R: IntoIterator<Item = String>>(
    headings: &[&str],
    rows: impl Iterator<Item = R>,
) -> String {
    let mut writer = TabWriter::new(Vec::new()).minwidth(0);
    let rows = rows.map(|row| Vec::from_iter(row).join("\t"));
    for line in std::iter::once(headings.join("\t")).chain(rows) {
        writeln!(writer, "{line}").expect("writing to memory cannot fail");
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// Lists names and values under a title. With no rows, the result is empty.
pub fn section(title: &str, rows: impl IntoIterator<Item = (impl ToString, String)>) -> String {
    let rows = Vec::from_iter(rows.into_iter().map(|(name, value)| (name.to_string(), value)));
    let Some(width) = rows.iter().map(|(name, _)| name.chars().count()).max() else {
        return String::new();
    };
    let lines = rows.iter().map(|(name, value)| format!("  {name:width$}  {value}\n"));
    format!("{title}\n{}\n", String::from_iter(lines))
}
