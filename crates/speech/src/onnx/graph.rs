//! Loads an ONNX graph into one of the two engines, and checks its inputs and outputs.

use std::path::{Path, PathBuf};

use crate::onnx::{
    Engine, Input, OnnxError, OnnxErrorKind, OutputRequest, Port, Values, built_in, library,
};

pub struct Graph {
    path: PathBuf,
    engine: Box<dyn Engine>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Graph {
    /// Uses ONNX Runtime if `library` is given, and rten otherwise.
    pub fn load(path: &Path, library: Option<&Path>) -> Result<Self, OnnxError> {
        let error = |kind| OnnxError { path: path.into(), kind };
        std::fs::File::open(path).map_err(|cause| error(OnnxErrorKind::Open(cause)))?;
        let engine: Box<dyn Engine> = match library {
            Some(library) => Box::new(library::Session::load(path, library)?),
            None => Box::new(built_in::Model::load(path).map_err(error)?),
        };
        let [inputs, outputs] = engine.ports();
        Ok(Self { path: path.into(), engine, inputs, outputs })
    }

    /// Returns the values of each requested output, which are all finite.
    ///
    /// Tensors are matched by name, or failing that by position, because exporters may rename them.
    pub fn run<const N: usize>(
        &self,
        inputs: &[Input],
        requests: [OutputRequest; N],
    ) -> Result<[Vec<f32>; N], OnnxError> {
        self.try_run(inputs, requests).map_err(|kind| OnnxError { path: self.path.clone(), kind })
    }

    fn try_run<const N: usize>(
        &self,
        inputs: &[Input],
        requests: [OutputRequest; N],
    ) -> Result<[Vec<f32>; N], OnnxErrorKind> {
        let names = Vec::from_iter(inputs.iter().map(|input| input.name));
        let input_ports = bind(&names, &self.inputs).filter(|_| inputs.len() == self.inputs.len());
        let input_ports = input_ports.ok_or_else(|| bind_error("inputs", &self.inputs, &names))?;
        let names = requests.map(|request| request.0);
        let output_ports = bind(&names, &self.outputs)
            .ok_or_else(|| bind_error("outputs", &self.outputs, &names))?;
        for (input, port) in inputs.iter().zip(input_ports.iter().map(|&port| &self.inputs[port])) {
            let is_float = matches!(input.values, Values::Floats(_));
            if port.is_float.is_some_and(|declared| declared != is_float)
                || port.shape.as_ref().is_some_and(|declared| !shape_matches(input.shape, declared))
            {
                let Input { name, shape, .. } = input;
                let kind = if is_float { "floats" } else { "integers" };
                return Err(OnnxErrorKind::Mismatch(format!(
                    "its input {port} does not take `{name}`, {kind} of the shape {shape:?}"
                )));
            }
        }
        let mut outputs =
            self.engine.run(&Vec::from_iter(input_ports.into_iter().zip(inputs)), &output_ports)?;
        for (output, (name, shape)) in outputs.iter().zip(requests) {
            if !shape_matches(&output.shape, shape) {
                let expected =
                    Port { name: name.into(), is_float: None, shape: Some(shape.into()) };
                let cause =
                    format!("it gives the shape {:?} for the output {expected}", output.shape);
                return Err(OnnxErrorKind::Mismatch(cause));
            } else if !output.values.iter().all(|value| value.is_finite()) {
                let cause = format!("its output `{name}` holds numbers that are not finite");
                return Err(OnnxErrorKind::Mismatch(cause));
            }
        }
        Ok(std::array::from_fn(|output| std::mem::take(&mut outputs[output].values)))
    }
}

fn shape_matches(shape: &[usize], allowed: &[Option<usize>]) -> bool {
    shape.len() == allowed.len()
        && shape.iter().zip(allowed).all(|(size, fixed)| fixed.is_none_or(|n| n == *size))
}

fn bind(names: &[&str], ports: &[Port]) -> Option<Vec<usize>> {
    let is_unclaimed =
        |port: &usize| ports.get(*port).is_some_and(|port| !names.contains(&port.name.as_str()));
    let find = |(position, name): (usize, &&str)| {
        ports.iter().position(|port| port.name == *name).or(Some(position).filter(is_unclaimed))
    };
    names.iter().enumerate().map(find).collect()
}

fn bind_error(kind: &str, ports: &[Port], names: &[&str]) -> OnnxErrorKind {
    let declared = Vec::from_iter(ports.iter().map(Port::to_string)).join(", ");
    OnnxErrorKind::Mismatch(format!(
        "its {kind} are {declared}, where `{}` were expected",
        names.join("`, `")
    ))
}

/// Lists a graph's file and the files beside it that may hold its weights.
pub(crate) fn graph_files(graph: &Path) -> Vec<PathBuf> {
    let data_files = ["onnx.data", "onnx_data"].map(|extension| graph.with_extension(extension));
    [graph.into()].into_iter().chain(data_files.into_iter().filter(|path| path.exists())).collect()
}
