//! Times in a recording's video, as people write and read them.

use std::ops::Range;

use toml::Value;

use crate::Result;

const MAX_SECTIONS: usize = 64;
const MAX_RANGES: usize = 1000;

/// As a player shows it, to a hundredth of a second, which tells the frame up to 100 fps.
pub fn clock(seconds: f64) -> String {
    let hundredths = (seconds * 100.0).round() as u64;
    let (minutes, seconds) = (hundredths / 6000, (hundredths % 6000) as f64 / 100.0);
    match minutes {
        ..60 => format!("{minutes}:{seconds:05.2}"),
        _ => format!("{}:{:02}:{seconds:05.2}", minutes / 60, minutes % 60),
    }
}

/// As `exclude` takes it.
pub fn clock_range(seconds: &Range<f64>) -> String {
    format!("{}-{}", clock(seconds.start), clock(seconds.end))
}

pub(super) fn ranges(written: Option<&Value>) -> Result<Vec<Range<f64>>, String> {
    let range = |value: &Value| {
        let (from, to) = match value {
            Value::Array(pair) if pair.len() == 2 => (seconds(&pair[0])?, seconds(&pair[1])?),
            _ => {
                let (from, to) = value.as_str()?.split_once(['-', '–'])?;
                (seconds_in(from)?, seconds_in(to)?)
            }
        };
        (from < to).then_some(from..to)
    };
    let advice = "Give a list of times, each from earlier to later: [\"1:20-1:45\", [200, 210.5]]";
    list(written, MAX_RANGES, range).map_err(|fault| format!("`exclude` {fault}. {advice}"))
}

/// Where each section begins. The start of the recording need not be written.
pub(super) fn section_starts(written: Option<&Value>) -> Result<Vec<f64>, String> {
    let starts = list(written, MAX_SECTIONS, seconds).and_then(|starts| {
        starts.is_sorted_by(|a, b| a < b).then_some(starts).ok_or("does not rise".into())
    });
    let advice = "List the time at which each section begins: [\"0:00\", \"2:30\"]";
    let later = starts.map_err(|fault| format!("`sections` {fault}. {advice}"))?;
    Ok([0.0].into_iter().chain(later.into_iter().filter(|&start| start > 0.0)).collect())
}

fn list<T>(
    written: Option<&Value>,
    most: usize,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<T>, String> {
    match written {
        None => Ok(Vec::new()),
        Some(Value::Array(all)) if all.len() > most => Err(format!("has over {most} entries")),
        Some(Value::Array(all)) => {
            all.iter().map(|value| read(value).ok_or_else(|| format!("holds {value}"))).collect()
        }
        Some(other) => Err(format!("is {other}")),
    }
}

/// A number, a text, or one of TOML's own times.
fn seconds(value: &Value) -> Option<f64> {
    seconds_in(&value.as_str().map_or_else(|| value.to_string(), String::from))
}

fn seconds_in(text: &str) -> Option<f64> {
    let number = |part: &str| part.trim().replace(',', ".").parse::<f64>().ok();
    let parts = text.split(':').map(number).collect::<Option<Vec<_>>>()?;
    let fits = parts.len() <= 3
        && (0.0..1e6).contains(&parts[0])
        && parts[1..].iter().all(|part| (0.0..60.0).contains(part));
    fits.then(|| parts.iter().fold(0.0, |sum, part| 60.0 * sum + part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_in_each_usual_form_and_as_they_are_printed() {
        let read = |text: &str| ranges(Some(&format!("[{text}]").parse().unwrap())).ok();
        for good in [
            "'1:20-1:45.5'",
            "' 80 – 105,5'",
            "[80, 105.5]",
            "['0:01:20', '1:45.50']",
            "[00:01:20, 00:01:45.5]",
        ] {
            assert_eq!(read(good), Some(vec![80.0..105.5]), "{good}");
        }
        for bad in
            ["80, 105", "'1:45-1:20'", "'1:75-2:00'", "[-1, 5]", "[0, inf]", "[1, 2, 3]", "'a-b'"]
        {
            assert_eq!(read(bad), None, "{bad}");
        }
        assert_eq!(clock_range(&(59.999..3725.25)), "1:00.00-1:02:05.25");
        assert_eq!(read("'1:00.00-1:02:05.25'"), Some(vec![60.0..3725.25]));
    }
}
