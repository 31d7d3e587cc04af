//! Runs ONNX graphs with rten, which is compiled in.

use std::path::Path;

use rten::{DataType, Dimension, NodeId, Value, ValueOrView, ValueType};
use rten_tensor::TensorView;
use rten_tensor::prelude::*;

use crate::onnx::{Engine, Input, OnnxErrorKind, Output, Port, Values, one_line};

pub(crate) struct Model(rten::Model);

fn engine_error(cause: impl ToString) -> OnnxErrorKind {
    OnnxErrorKind::BuiltIn(one_line(cause))
}

impl Model {
    pub fn load(path: &Path) -> Result<Self, OnnxErrorKind> {
        rten::Model::load_file(path).map(Self).map_err(engine_error)
    }
}

impl Engine for Model {
    fn ports(&self) -> [Vec<Port>; 2] {
        let size =
            |size: Dimension| if let Dimension::Fixed(size) = size { Some(size) } else { None };
        let port = |&id: &NodeId| {
            let node = self.0.node_info(id).expect("a port is a node");
            Port {
                name: node.name().unwrap_or_default().into(),
                is_float: node.dtype().map(|dtype| dtype == ValueType::Tensor(DataType::Float)),
                shape: node.shape().map(|shape| shape.into_iter().map(size).collect()),
            }
        };
        [self.0.input_ids(), self.0.output_ids()].map(|ids| ids.iter().map(port).collect())
    }

    fn run(
        &self,
        inputs: &[(usize, &Input)],
        outputs: &[usize],
    ) -> Result<Vec<Output>, OnnxErrorKind> {
        let input = |&(port, input): &(usize, &Input<'_>)| {
            let value: ValueOrView = match input.values {
                Values::Floats(values) => {
                    TensorView::from_data(input.shape, values).to_tensor().into()
                }
                Values::Integers(values) => {
                    TensorView::from_data(input.shape, values).to_tensor().into()
                }
            };
            (self.0.input_ids()[port], value)
        };
        let outputs = Vec::from_iter(outputs.iter().map(|&port| self.0.output_ids()[port]));
        let output = |value: Value| match value {
            Value::FloatTensor(tensor) => {
                Ok(Output { shape: tensor.shape().into(), values: tensor.into_data() })
            }
            _ => Err(OnnxErrorKind::Mismatch("an output does not hold floats".into())),
        };
        let results = self.0.run(inputs.iter().map(input).collect(), &outputs, None);
        results.map_err(engine_error)?.into_iter().map(output).collect()
    }
}
