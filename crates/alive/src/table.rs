//! Aligned columns for a terminal.

pub fn table<R: IntoIterator<Item = String>>(
    headings: &[&str],
    rows: impl Iterator<Item = R>,
) -> String {
    let mut lines = vec![Vec::from_iter(headings.iter().map(|&heading| heading.to_owned()))];
    lines.extend(rows.map(Vec::from_iter));
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths = Vec::from_iter((0..headings.len()).filter_map(width));
    let aligned = |line: &Vec<String>| {
        let cells = line.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        format!("{}\n", String::from_iter(cells).trim_end())
    };
    lines.iter().map(aligned).collect()
}
