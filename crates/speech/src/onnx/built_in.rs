use std::path::Path;

use rten::{DataType, Dimension, NodeId, Value, ValueOrView, ValueType};
use rten_tensor::TensorView;
use rten_tensor::prelude::*;

use crate::onnx::{Engine, Fault, Input, Number, Output, Port, Values, one_line};

pub(crate) struct Model(rten::Model);

fn fault(cause: impl ToString) -> Fault {
    Fault::BuiltIn(one_line(cause))
}

impl Model {
    pub fn load(path: &Path) -> Result<Self, Fault> {
        rten::Model::load_file(path).map(Self).map_err(fault)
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
                number: node.dtype().map(|own| {
                    if own == ValueType::Tensor(DataType::Float) {
                        Number::Float
                    } else {
                        Number::Integer
                    }
                }),
                shape: node.shape().map(|shape| shape.into_iter().map(size).collect()),
            }
        };
        [self.0.input_ids(), self.0.output_ids()].map(|ids| ids.iter().map(port).collect())
    }

    fn run(&self, inputs: &[(usize, &Input)], outputs: &[usize]) -> Result<Vec<Output>, Fault> {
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
            _ => Err(Fault::Misfit("an output does not hold floats".into())),
        };
        self.0
            .run(inputs.iter().map(input).collect(), &outputs, None)
            .map_err(fault)?
            .into_iter()
            .map(output)
            .collect()
    }
}
