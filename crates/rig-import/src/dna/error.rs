/// The caller puts the file's name in front of each message.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DnaError {
    #[error("is not a DNA file. Export the head's .dna from MetaHuman Creator or Maya")]
    NotDna,
    #[error("is a DNA file of generation {0}, but alive reads generation 2. Update alive")]
    Generation(u16),
    #[error("is cut short or damaged, in its {0}. Copy or export it again")]
    Damaged(&'static str),
    #[error(
        "has no `{0}` layer of version 1.1, which alive needs. Export it again with all its layers, \
         as version 2.8 or earlier"
    )]
    MissingLayer(&'static str),
    #[error("uses {0}, which alive does not evaluate. Export the head without them")]
    NotEvaluated(&'static str),
    #[error("is not a usable rig: {0}. Export the head's DNA again, with its geometry")]
    Inconsistent(String),
}

pub(crate) fn inconsistent(cause: impl ToString) -> DnaError {
    DnaError::Inconsistent(cause.to_string())
}
