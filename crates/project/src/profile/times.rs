//! Parses and formats times in a recording's video.

use std::ops::Range;

use toml::Value;

use crate::Result;

const MAX_SECTIONS: usize = 64;
const MAX_RANGES: usize = 1000;

/// Formats `[h:]m:ss.ss`. Hundredths of a second identify a frame at up to 100 fps.
pub fn format_time(seconds: f64) -> String {
    let hundredths = (seconds * 100.0).round() as u64;
    let (minutes, seconds) = (hundredths / 6000, (hundredths % 6000) as f64 / 100.0);
    match minutes {
        ..60 => format!("{minutes}:{seconds:05.2}"),
        _ => format!("{}:{:02}:{seconds:05.2}", minutes / 60, minutes % 60),
    }
}

/// Formats a range in the syntax that `exclude` accepts.
pub fn format_time_range(seconds: &Range<f64>) -> String {
    format!("{}-{}", format_time(seconds.start), format_time(seconds.end))
}

pub(super) fn parse_ranges(raw: Option<&Value>) -> Result<Vec<Range<f64>>, String> {
    let range = |value: &Value| {
        let (from, to) = match value {
            Value::Array(pair) if pair.len() == 2 => (seconds(&pair[0])?, seconds(&pair[1])?),
            _ => {
                let (from, to) = value.as_str()?.split_once(['-', '–'])?;
                (parse_time(from)?, parse_time(to)?)
            }
        };
        (from < to).then_some(from..to)
    };
    let advice = "Give a list of times, each from earlier to later: [\"1:20-1:45\", [200, 210.5]]";
    parse_list(raw, MAX_RANGES, range).map_err(|problem| format!("`exclude` {problem}. {advice}"))
}

/// Parses the start of each section. The first start, at 0, may be omitted.
pub(super) fn parse_section_starts(raw: Option<&Value>) -> Result<Vec<f64>, String> {
    let starts = parse_list(raw, MAX_SECTIONS, seconds).and_then(|starts| {
        starts.is_sorted_by(|a, b| a < b).then_some(starts).ok_or("is out of order".into())
    });
    let advice = "List the time at which each section begins: [\"0:00\", \"2:30\"]";
    let starts = starts.map_err(|problem| format!("`sections` {problem}. {advice}"))?;
    Ok([0.0].into_iter().chain(starts.into_iter().filter(|&start| start > 0.0)).collect())
}

fn parse_list<T>(
    raw: Option<&Value>,
    max_len: usize,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<T>, String> {
    match raw {
        None => Ok(Vec::new()),
        Some(Value::Array(values)) if values.len() > max_len => {
            Err(format!("has over {max_len} entries"))
        }
        Some(Value::Array(values)) => {
            values.iter().map(|value| read(value).ok_or_else(|| format!("holds {value}"))).collect()
        }
        Some(other) => Err(format!("is {other}")),
    }
}

/// Parses a number, a string or a TOML time.
fn seconds(value: &Value) -> Option<f64> {
    parse_time(&value.as_str().map_or_else(|| value.to_string(), String::from))
}

fn parse_time(text: &str) -> Option<f64> {
    let number = |part: &str| part.trim().replace(',', ".").parse::<f64>().ok();
    let parts = text.split(':').map(number).collect::<Option<Vec<_>>>()?;
    let is_valid = parts.len() <= 3
        && (0.0..1e6).contains(&parts[0])
        && parts[1..].iter().all(|part| (0.0..60.0).contains(part));
    is_valid.then(|| parts.iter().fold(0.0, |sum, part| 60.0 * sum + part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_parse_in_every_form_and_round_trip() {
        let read = |text: &str| parse_ranges(Some(&format!("[{text}]").parse().unwrap())).ok();
        for text in [
            "'1:20-1:45.5'",
            "' 80 – 105,5'",
            "[80, 105.5]",
            "['0:01:20', '1:45.50']",
            "[00:01:20, 00:01:45.5]",
        ] {
            assert_eq!(read(text), Some(vec![80.0..105.5]), "{text}");
        }
        for text in
            ["80, 105", "'1:45-1:20'", "'1:75-2:00'", "[-1, 5]", "[0, inf]", "[1, 2, 3]", "'a-b'"]
        {
            assert_eq!(read(text), None, "{text}");
        }
        assert_eq!(format_time_range(&(59.999..3725.25)), "1:00.00-1:02:05.25");
        assert_eq!(read("'1:00.00-1:02:05.25'"), Some(vec![60.0..3725.25]));
    }
}
