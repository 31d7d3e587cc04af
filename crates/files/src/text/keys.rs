//! Refusing a key that is not known, with the nearest one that is.

/// `place` says where in the file the keys are, such as " in [train]".
pub fn check<'a>(
    keys: impl IntoIterator<Item = &'a String>,
    known: &[&str],
    place: &str,
) -> Result<(), String> {
    let Some(key) = keys.into_iter().find(|key| !known.contains(&key.as_str())) else {
        return Ok(());
    };
    Err(format!("unknown key `{}`{place}. {}", key.escape_debug(), suggestion(key, known)))
}

pub fn suggestion(word: &str, known: &[&str]) -> String {
    let likeness = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.7 => format!("Did you mean `{nearest}`?"),
        _ => format!("Use one of: {}", some_of(known)),
    }
}

/// A list that stays short enough for a message.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 16;
    let shown = Vec::from_iter(
        names.iter().take(MOST).map(|name| name.as_ref().escape_debug().to_string()),
    );
    let more = names.len().checked_sub(MOST).filter(|&more| more > 0);
    shown.join(", ") + &more.map_or(String::new(), |more| format!(" and {more} more"))
}
