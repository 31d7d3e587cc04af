use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct EncoderError {
    pub path: PathBuf,
    pub kind: EncoderErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub enum EncoderErrorKind {
    #[error("cannot be read ({0}). Copy or download the model again")]
    Unreadable(String),
    #[error("is not a Whisper or wav2vec 2.0 model that alive can run ({0}). Choose another model")]
    Unsupported(String),
    #[error(
        "has {layers} layers, so there is no layer {layer}. Set `layer` to a number from 0 to {layers}"
    )]
    NoSuchLayer { layer: usize, layers: usize },
}
