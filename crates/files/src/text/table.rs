//! Parses tables of comma-, semicolon- or tab-separated values.

/// The header must be within this many lines of the top, which leaves room for a title or notes.
const MAX_HEADER_LINE: usize = 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TableError {
    #[error("it has no header with a `{0}` column")]
    NoHeader(&'static str),
    #[error("line {line} has {found} values, and the header has {expected}")]
    Ragged { line: u64, found: usize, expected: usize },
    #[error("line {line} has {value:?} under `{column}`, which is not a number")]
    NotANumber { line: u64, column: String, value: String },
}

pub struct Table {
    pub header: Vec<String>,
    /// The index of the `key` column that was passed to [`Self::parse`].
    pub key_index: usize,
    rows: Vec<csv::StringRecord>,
}

fn normalise(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

impl Table {
    /// The header is the first row that has a column named `key`. The comparison ignores case,
    /// spaces and punctuation.
    pub fn parse(text: &str, key: &'static str) -> Result<Self, TableError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let split_by = |delimiter: u8| {
            let mut builder = csv::ReaderBuilder::new();
            let reader =
                builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
            let mut records =
                reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
            let as_header = |row: csv::StringRecord| {
                Some((row.iter().position(|name| normalise(name) == normalise(key))?, row))
            };
            let (key_index, header) = records.by_ref().take(MAX_HEADER_LINE).find_map(as_header)?;
            // A concatenation of several files repeats the header.
            let rows = records
                .filter(|row| row.iter().any(|value| !value.is_empty()) && *row != header)
                .collect();
            Some(Self { header: header.iter().map(String::from).collect(), key_index, rows })
        };
        let table = b",;\t".iter().copied().find_map(split_by).ok_or(TableError::NoHeader(key))?;
        let expected =
            table.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let is_ragged = |row: &&csv::StringRecord| {
            row.len() < expected || row.iter().skip(table.header.len()).any(|v| !v.is_empty())
        };
        match table.rows.iter().find(is_ragged) {
            Some(row) => Err(TableError::Ragged { line: line_of(row), found: row.len(), expected }),
            None => Ok(table),
        }
    }

    /// Returns a column's values, each with its line number.
    pub fn texts(&self, column: usize) -> impl Iterator<Item = (u64, &str)> {
        self.rows.iter().map(move |row| (line_of(row), row.get(column).unwrap_or_default()))
    }

    /// Parses a column of finite numbers. A comma is taken as the decimal point.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>, TableError> {
        let number = |row: &csv::StringRecord| {
            let value = row.get(column).unwrap_or_default();
            let number = value.replace(',', ".").replace('−', "-").parse::<f64>().ok();
            number.filter(|n| n.is_finite()).ok_or_else(|| TableError::NotANumber {
                line: line_of(row),
                column: self.header[column].escape_debug().to_string(),
                value: value.into(),
            })
        };
        self.rows.iter().map(number).collect()
    }
}

fn line_of(row: &csv::StringRecord) -> u64 {
    row.position().map_or(0, csv::Position::line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_column(text: &str) -> Result<Vec<f64>, String> {
        let table = Table::parse(text, "timeCode").map_err(|error| error.to_string())?;
        table.numbers(table.key_index + 1).map_err(|error| error.to_string())
    }

    #[test]
    fn csv_variants_read_alike_and_errors_name_their_line() {
        let csvs = [
            ",timeCode,a\n0,0,0.5\n1,1,-1e-1",
            "sep=;\r\nA title;;\r\n;Time Code;a\r\n0;0;0,5\r\n;;\r\n1;1;−0,1\r\n",
            "time_code\ta\t\r0\t 0.5 \r1\t\"-0.1\"\t",
        ];
        csvs.iter().for_each(|text| assert_eq!(last_column(text), Ok(vec![0.5, -0.1]), "{text}"));
        let errors = [
            ("time,a\n0,1", "no header with a `timeCode`"),
            ("timeCode,a\n0,1\n1", "line 3 has 1 values"),
            ("timeCode,a\n0,0,5", "line 2 has 3 values"),
            ("timeCode,a\n0,nan", "line 2 has \"nan\" under `a`"),
        ];
        errors.iter().for_each(|(text, words)| {
            assert!(last_column(text).unwrap_err().contains(words), "{text}")
        });
    }
}
