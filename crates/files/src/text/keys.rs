//! Refuses unknown keys, and suggests the nearest known one.

/// `location` says where in the file the keys are, such as " in [train]".
pub fn check<'a>(
    keys: impl IntoIterator<Item = &'a String>,
    known: &[&str],
    location: &str,
) -> Result<(), String> {
    let Some(key) = keys.into_iter().find(|key| !known.contains(&key.as_str())) else {
        return Ok(());
    };
    Err(format!("unknown key `{}`{location}. {}", key.escape_debug(), suggestion(key, known)))
}

pub fn suggestion(word: &str, known: &[&str]) -> String {
    let score = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    match known.iter().max_by(|a, b| score(a).total_cmp(&score(b))) {
        Some(nearest) if score(nearest) > 0.7 => format!("Did you mean `{nearest}`?"),
        _ => format!("Use one of: {}", short_list(known)),
    }
}

pub fn short_list(names: &[impl AsRef<str>]) -> String {
    const MAX_NAMES: usize = 16;
    let items = names.iter().take(MAX_NAMES).map(|name| name.as_ref().escape_debug().to_string());
    let (list, excess) = (Vec::from_iter(items).join(", "), names.len().saturating_sub(MAX_NAMES));
    if excess > 0 { format!("{list} and {excess} more") } else { list }
}
