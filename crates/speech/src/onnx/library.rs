//! Runs ONNX graphs with an ONNX Runtime shared library that the user supplies.

use std::path::Path;
use std::sync::{Mutex, OnceLock};

use ort::environment::Environment;
use ort::logging::LogLevel;
use ort::session::SessionInputValue;
use ort::value::{Outlet, TensorElementType, TensorRef};

use crate::onnx::{Engine, Input, OnnxError, OnnxErrorKind, Output, Port, Values, one_line};

pub(crate) struct Session(Mutex<ort::session::Session>);

fn engine_error(cause: impl ToString) -> OnnxErrorKind {
    OnnxErrorKind::Runtime(one_line(cause))
}

impl Session {
    pub fn load(graph: &Path, library: &Path) -> Result<Self, OnnxError> {
        let error = |cause| OnnxError { path: library.into(), kind: OnnxErrorKind::Library(cause) };
        // `ort` looks for a relative path beside the executable, not in the working directory.
        let full_path = library.canonicalize().map_err(|cause| error(one_line(cause)))?;
        let builder = ort::init_from(full_path).map_err(|cause| error(one_line(cause)))?;
        // ONNX Runtime allows one environment per process, and it must outlive every session.
        static ENVIRONMENT: OnceLock<Result<Environment, String>> = OnceLock::new();
        let environment =
            ENVIRONMENT.get_or_init(|| builder.with_telemetry(false).build().map_err(one_line));
        let environment = environment.clone().map_err(error)?;
        let open = || {
            let builder = ort::session::Session::builder(&environment).map_err(engine_error)?;
            let mut builder = builder.with_log_level(LogLevel::Fatal).map_err(engine_error)?;
            builder.commit_from_file(graph).map_err(engine_error)
        };
        let session = open().map_err(|kind| OnnxError { path: graph.into(), kind })?;
        Ok(Self(Mutex::new(session)))
    }
}

impl Engine for Session {
    fn ports(&self) -> [Vec<Port>; 2] {
        let port = |outlet: &Outlet| Port {
            name: outlet.name().into(),
            is_float: outlet.dtype().tensor_type().map(|dtype| dtype == TensorElementType::Float32),
            // ONNX Runtime reports an unknown shape as an empty one.
            shape: outlet
                .dtype()
                .tensor_shape()
                .filter(|shape| !shape.is_empty())
                .map(|shape| shape.iter().map(|&size| size.try_into().ok()).collect()),
        };
        let session = self.0.lock().expect("the lock is not poisoned");
        [session.inputs(), session.outputs()].map(|outlets| outlets.iter().map(port).collect())
    }

    fn run(
        &self,
        inputs: &[(usize, &Input)],
        outputs: &[usize],
    ) -> Result<Vec<Output>, OnnxErrorKind> {
        let mut session = self.0.lock().expect("the lock is not poisoned");
        let mut named_inputs: Vec<(String, SessionInputValue)> = Vec::new();
        for &(port, input) in inputs {
            let value = match input.values {
                Values::Floats(values) => {
                    TensorRef::from_array_view((input.shape, values)).map(Into::into)
                }
                Values::Integers(values) => {
                    TensorRef::from_array_view((input.shape, values)).map(Into::into)
                }
            };
            named_inputs.push((session.inputs()[port].name().into(), value.map_err(engine_error)?));
        }
        let results = session.run(named_inputs).map_err(engine_error)?;
        let output = |&port: &usize| {
            let (shape, values) =
                results[port].try_extract_tensor::<f32>().map_err(engine_error)?;
            Ok(Output {
                shape: shape.iter().map(|&size| size as usize).collect(),
                values: values.into(),
            })
        };
        outputs.iter().map(output).collect()
    }
}
