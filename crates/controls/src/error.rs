use std::path::PathBuf;

/// `caller` names whatever referred to the key, such as "the clip `wink`".
#[derive(Debug, thiserror::Error)]
pub enum StackError {
    #[error("{caller} names `{}`, which this face does not have. {remedy}", path.escape_debug())]
    UnknownPath { caller: String, path: String, remedy: String },
    #[error("there is no {what} `{}`. {remedy}", name.escape_debug())]
    UnknownName { what: &'static str, name: String, remedy: String },
    #[error("{caller} names the leaf `{path}`, which only its channel may set. Use `{channel}`")]
    Leaf { caller: String, path: String, channel: String },
    #[error("{caller} writes `{path}`, which is locked. Unlock it, or remove that write")]
    Locked { caller: String, path: String },
    #[error("{caller} writes `{path}`, which belongs to {owner}. {remedy}")]
    Owned { caller: String, path: String, owner: String, remedy: &'static str },
    #[error("these depend on each other in a cycle: {}. Remove one of the links", .0.join(" -> "))]
    Cycle(Vec<String>),
    #[error("{what} {cause}")]
    Invalid { what: String, cause: String },
    #[error("{}: {cause}", path.display())]
    Clip { path: PathBuf, cause: String },
}

impl StackError {
    pub(crate) fn invalid(what: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { what: what.into(), cause: cause.into() }
    }

    pub(crate) fn unknown<'a>(
        what: &'static str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Self {
        let known = Vec::from_iter(known);
        let remedy = if known.is_empty() {
            "Define it first".into()
        } else {
            alive_files::text::keys::suggestion(name, &known)
        };
        Self::UnknownName { what, name: name.into(), remedy }
    }
}
