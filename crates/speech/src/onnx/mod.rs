//! ONNX graphs, run in this process by rten, or by ONNX Runtime from a library that the user names.

mod built_in;
mod library;

use std::fmt;
use std::path::{Path, PathBuf};

/// A graph could not be loaded or run.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct OnnxError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be opened ({0}). Copy the model's whole folder")]
    Open(std::io::Error),
    #[error(
        "cannot be run by alive's own engine ({0}). If the file is whole, use ONNX Runtime: give its \
         library's path as `onnxruntime` under [driver] in the profile, or as --onnxruntime"
    )]
    BuiltIn(String),
    #[error("cannot be run by ONNX Runtime ({0}). Copy or export the model again")]
    Runtime(String),
    #[error(
        "is not a library of ONNX Runtime 1.17 or later ({0}). Name the file libonnxruntime.so, .dylib or .dll"
    )]
    Library(String),
    #[error("{0}. Check that it is this kind of model, and that its files belong together")]
    Misfit(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Float,
    Integer,
}

/// An input or output as the graph declares it.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub number: Option<Number>,
    /// `None` where a size, or even the number of axes, is left open.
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

/// An output that is asked for, and the shape that it must have. `None` stands for any size.
pub type Wanted<'a> = (&'a str, &'a [Option<usize>]);

struct Output {
    shape: Vec<usize>,
    values: Vec<f32>,
}

trait Engine: Send + Sync {
    /// Its inputs, then its outputs.
    fn ports(&self) -> [Vec<Port>; 2];

    /// Ports are given by their number.
    fn run(&self, inputs: &[(usize, &Input)], outputs: &[usize]) -> Result<Vec<Output>, Fault>;
}

pub struct Graph {
    path: PathBuf,
    engine: Box<dyn Engine>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Graph {
    /// With `library`, ONNX Runtime runs it.
    pub fn load(path: &Path, library: Option<&Path>) -> Result<Self, OnnxError> {
        let fail = |fault| OnnxError { path: path.into(), fault };
        std::fs::File::open(path).map_err(|cause| fail(Fault::Open(cause)))?;
        let engine: Box<dyn Engine> = match library {
            Some(library) => Box::new(library::Session::load(path, library)?),
            None => Box::new(built_in::Model::load(path).map_err(fail)?),
        };
        let [inputs, outputs] = engine.ports();
        Ok(Self { path: path.into(), engine, inputs, outputs })
    }

    /// Gives each wanted output's values, which are all finite.
    ///
    /// A name that the graph lacks is bound by its position, as exporters add suffixes to names.
    pub fn run<const N: usize>(
        &self,
        inputs: &[Input],
        wanted: [Wanted; N],
    ) -> Result<[Vec<f32>; N], OnnxError> {
        self.checked_run(inputs, wanted)
            .map_err(|fault| OnnxError { path: self.path.clone(), fault })
    }

    fn checked_run<const N: usize>(
        &self,
        inputs: &[Input],
        wanted: [Wanted; N],
    ) -> Result<[Vec<f32>; N], Fault> {
        let names = Vec::from_iter(inputs.iter().map(|input| input.name));
        let given = bind(&names, &self.inputs).filter(|_| inputs.len() == self.inputs.len());
        let given = given.ok_or_else(|| unbound("inputs", &self.inputs, &names))?;
        let names = wanted.map(|wanted| wanted.0);
        let asked =
            bind(&names, &self.outputs).ok_or_else(|| unbound("outputs", &self.outputs, &names))?;
        for (input, port) in inputs.iter().zip(given.iter().map(|&port| &self.inputs[port])) {
            let number = if matches!(input.values, Values::Floats(_)) {
                Number::Float
            } else {
                Number::Integer
            };
            if port.number.is_some_and(|own| own != number)
                || port.shape.as_ref().is_some_and(|own| !fits(input.shape, own))
            {
                let (name, shape, kind) =
                    (input.name, input.shape, ["floats", "integers"][number as usize]);
                return Err(Fault::Misfit(format!(
                    "its input {port} does not take `{name}`, {kind} of the shape {shape:?}"
                )));
            }
        }
        let mut outputs =
            self.engine.run(&Vec::from_iter(given.into_iter().zip(inputs)), &asked)?;
        for (output, (name, shape)) in outputs.iter().zip(wanted) {
            if !fits(&output.shape, shape) {
                let expected = Port { name: name.into(), number: None, shape: Some(shape.into()) };
                return Err(Fault::Misfit(format!(
                    "it gives the shape {:?} for the output {expected}",
                    output.shape
                )));
            } else if !output.values.iter().all(|value| value.is_finite()) {
                return Err(Fault::Misfit(format!(
                    "its output `{name}` holds numbers that are not finite"
                )));
            }
        }
        Ok(std::array::from_fn(|output| std::mem::take(&mut outputs[output].values)))
    }
}

fn fits(shape: &[usize], allowed: &[Option<usize>]) -> bool {
    shape.len() == allowed.len()
        && shape.iter().zip(allowed).all(|(size, own)| own.is_none_or(|own| own == *size))
}

fn bind(names: &[&str], ports: &[Port]) -> Option<Vec<usize>> {
    let is_free =
        |port: &usize| ports.get(*port).is_some_and(|port| !names.contains(&port.name.as_str()));
    let find = |(position, name): (usize, &&str)| {
        ports.iter().position(|port| port.name == *name).or(Some(position).filter(is_free))
    };
    names.iter().enumerate().map(find).collect()
}

fn unbound(kind: &str, ports: &[Port], names: &[&str]) -> Fault {
    let own = Vec::from_iter(ports.iter().map(Port::to_string)).join(", ");
    Fault::Misfit(format!("its {kind} are {own}, where `{}` were expected", names.join("`, `")))
}

/// Engines report over several lines, and a message is one.
fn one_line(error: impl ToString) -> String {
    Vec::from_iter(error.to_string().split_whitespace()).join(" ")
}
