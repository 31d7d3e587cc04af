//! Runs ONNX graphs with rten, or with an ONNX Runtime library that the user names.

mod built_in;
mod graph;
mod library;

use std::fmt;
use std::path::PathBuf;

pub use graph::Graph;
pub(crate) use graph::graph_files;

#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct OnnxError {
    pub path: PathBuf,
    pub kind: OnnxErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub enum OnnxErrorKind {
    #[error("cannot be opened ({0}). Copy the model's whole folder")]
    Open(std::io::Error),
    #[error(
        "cannot be run by alive's built-in engine ({0}). If the file is intact, use ONNX Runtime: give its \
         library's path as `onnxruntime` under [driver] in the profile, or as --onnxruntime"
    )]
    BuiltIn(String),
    #[error("cannot be run by ONNX Runtime ({0}). Copy or export the model again")]
    Runtime(String),
    #[error(
        "is not a library of ONNX Runtime 1.17 or later ({0}). Give the path of libonnxruntime.so, .dylib or .dll"
    )]
    Library(String),
    #[error("{0}. Check that it is this kind of model, and that its files belong together")]
    Mismatch(String),
}

/// An input or output tensor as the graph declares it.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    /// Whether it holds 32-bit floats, if the graph declares its type.
    pub is_float: Option<bool>,
    /// The shape, with `None` where a size or the number of axes is dynamic.
    pub shape: Option<Vec<Option<usize>>>,
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.name.escape_debug())?;
        let size = |size: &Option<usize>| size.map_or("any".into(), |size| size.to_string());
        self.shape.iter().try_for_each(|shape| {
            write!(f, " [{}]", Vec::from_iter(shape.iter().map(size)).join(", "))
        })
    }
}

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Floats(&'a [f32]),
    Integers(&'a [i32]),
}

pub struct Input<'a> {
    pub name: &'a str,
    pub shape: &'a [usize],
    pub values: Values<'a>,
}

impl<'a> Input<'a> {
    pub fn floats(name: &'a str, shape: &'a [usize], values: &'a [f32]) -> Self {
        Self { name, shape, values: Values::Floats(values) }
    }
}

/// A requested output's name and required shape. `None` stands for any size.
pub type OutputRequest<'a> = (&'a str, &'a [Option<usize>]);

struct Output {
    shape: Vec<usize>,
    values: Vec<f32>,
}

trait Engine: Send + Sync {
    /// Lists the inputs and then the outputs.
    fn ports(&self) -> [Vec<Port>; 2];

    /// Ports are identified by their index.
    fn run(
        &self,
        inputs: &[(usize, &Input)],
        outputs: &[usize],
    ) -> Result<Vec<Output>, OnnxErrorKind>;
}

/// Engine errors span several lines, but our messages are one line each.
fn one_line(error: impl ToString) -> String {
    Vec::from_iter(error.to_string().split_whitespace()).join(" ")
}
