//! A procedural program is a graph that computes its output keys from its input keys.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use alive_math::{smoothstep, spring};
use serde::Deserialize;

use crate::StackError;
use crate::order::topological_order;
use crate::path::canonical;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RawProgram {
    #[serde(default)]
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Whether the program starts as soon as the stack is loaded.
    #[serde(default)]
    pub running: bool,
    /// The program stops by itself after this long.
    pub seconds: Option<f64>,
    nodes: BTreeMap<String, RawNode>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawNode {
    #[serde(rename = "type")]
    kind: Kind,
    /// The node's operands.
    #[serde(default)]
    of: Vec<RawOperand>,
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an operand is a number or a node's name")]
enum RawOperand {
    Number(f32),
    Node(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Input,
    Output,
    Time,
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Abs,
    Clamp,
    Remap,
    Mix,
    Greater,
    If,
    Oscillator,
    Noise,
    Damp,
    Spring,
    Slew,
}

impl Kind {
    fn operands(self) -> &'static [&'static str] {
        match self {
            Self::Input | Self::Time => &[],
            Self::Output | Self::Abs => &["value"],
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide => &["a", "b"],
            Self::Min | Self::Max | Self::Greater => &["a", "b"],
            Self::Clamp => &["value", "min", "max"],
            Self::Remap => &["value", "from low", "from high", "to low", "to high"],
            Self::Mix => &["a", "b", "share of b"],
            Self::If => &["condition", "then", "else"],
            Self::Oscillator | Self::Noise => &["cycles a second"],
            Self::Damp => &["value", "half-life in seconds"],
            Self::Spring => &["value", "cycles a second", "damping"],
            Self::Slew => &["value", "max change a second"],
        }
    }
}

#[derive(Clone, Copy)]
enum Operand {
    Number(f32),
    Node(usize),
}

#[derive(Clone)]
struct Node {
    kind: Kind,
    operands: Vec<Operand>,
    /// The key of an input or an output node.
    key: usize,
}

#[derive(Clone)]
pub(crate) struct Program {
    pub name: String,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub starts_running: bool,
    seconds: Option<f64>,
    nodes: Vec<Node>,
    order: Vec<usize>,
}

/// For each node, its value and its velocity or phase. A step reads `previous` and writes `current`,
/// so evaluating the same step twice gives the same result.
#[derive(Clone)]
pub(crate) struct ProgramState {
    /// The time since the start, or `None` while the program is halted.
    pub seconds: Option<f64>,
    current: Vec<[f32; 2]>,
    previous: Vec<[f32; 2]>,
}

impl Program {
    /// `inputs` and `outputs` are the key indices for `raw.inputs` and `raw.outputs`.
    pub fn new(
        name: &str,
        raw: &RawProgram,
        inputs: Vec<usize>,
        outputs: Vec<usize>,
    ) -> Result<Self, StackError> {
        if raw.seconds.is_some_and(|seconds| seconds.is_nan() || seconds <= 0.0) {
            let cause = "would end before it starts. Give `seconds` above 0";
            return Err(StackError::invalid(format!("the program `{name}`"), cause));
        }
        let names = Vec::from_iter(raw.nodes.keys().map(String::as_str));
        let node = |(node_name, node): (&String, &RawNode)| {
            let invalid = |cause: String| {
                let what = format!("the node `{node_name}` of the program `{name}`");
                StackError::invalid(what, cause)
            };
            let expected = node.kind.operands();
            if node.of.len() != expected.len() {
                return Err(invalid(format!(
                    "has {} operands. Give it of = [{}]",
                    node.of.len(),
                    expected.join(", ")
                )));
            }
            let operand = |operand: &RawOperand| match operand {
                RawOperand::Number(number) if number.is_finite() => Ok(Operand::Number(*number)),
                RawOperand::Number(number) => {
                    Err(invalid(format!("reads {number}. Give a finite number")))
                }
                RawOperand::Node(other) => {
                    (names.binary_search(&other.as_str()).map(Operand::Node)).map_err(|_| {
                        invalid(format!(
                            "reads `{other}`, which is not a node of this program. Correct the name"
                        ))
                    })
                }
            };
            let find_key = |list: &str, paths: &[String], keys: &[usize]| {
                let path = canonical(node.path.as_deref().unwrap_or_default());
                let index = paths.iter().position(|declared| canonical(declared) == path);
                index.map(|index| keys[index]).ok_or_else(|| {
                    invalid(format!("has the path `{path}`. Give it one of the program's `{list}`"))
                })
            };
            let key = match node.kind {
                Kind::Input => find_key("inputs", &raw.inputs, &inputs)?,
                Kind::Output => find_key("outputs", &raw.outputs, &outputs)?,
                _ if node.path.is_some() => {
                    return Err(invalid(
                        "has a path, which only inputs and outputs have. Remove the path".into(),
                    ));
                }
                _ => 0,
            };
            Ok(Node {
                kind: node.kind,
                operands: node.of.iter().map(operand).collect::<Result<_, _>>()?,
                key,
            })
        };
        let nodes = raw.nodes.iter().map(node).collect::<Result<Vec<_>, _>>()?;
        for (path, &key) in raw.outputs.iter().zip(&outputs) {
            let writers =
                nodes.iter().filter(|node| node.kind == Kind::Output && node.key == key).count();
            if writers != 1 {
                let cause = format!("has {writers} output nodes for `{path}`. Give it one");
                return Err(StackError::invalid(format!("the program `{name}`"), cause));
            }
        }
        let source = |operand: &Operand| match *operand {
            Operand::Node(from) => Some(from),
            Operand::Number(_) => None,
        };
        let edges = |node: &Node| Vec::from_iter(node.operands.iter().filter_map(source));
        let node_path = |index: usize| format!("{name}/{}", names[index]);
        let order = topological_order(&Vec::from_iter(nodes.iter().map(edges)))
            .map_err(|cycle| StackError::Cycle(cycle.into_iter().map(node_path).collect()))?;
        Ok(Self {
            name: name.into(),
            inputs,
            outputs,
            starts_running: raw.running,
            seconds: raw.seconds,
            nodes,
            order,
        })
    }

    pub fn new_state(&self) -> ProgramState {
        let current = vec![[0.0; 2]; self.nodes.len()];
        let seconds = self.starts_running.then_some(0.0);
        ProgramState { seconds, previous: current.clone(), current }
    }

    /// Passes each output to `write`, if the program is running. `step` is the time step in seconds.
    pub fn evaluate(
        &self,
        state: &mut ProgramState,
        step: f32,
        values: &[f32],
        mut write: impl FnMut(usize, f32),
    ) {
        let Some(seconds) = state.seconds else { return };
        for &node in &self.order {
            let (Node { kind, operands, key }, [last, mut memory]) =
                (&self.nodes[node], state.previous[node]);
            let [a, b, c, d, e] = std::array::from_fn(|index| match operands.get(index) {
                Some(&Operand::Node(other)) => state.current[other][0],
                Some(&Operand::Number(number)) => number,
                None => 0.0,
            });
            let value = match kind {
                Kind::Input => values[*key],
                Kind::Output => a,
                Kind::Time => seconds as f32,
                Kind::Add => a + b,
                Kind::Subtract => a - b,
                Kind::Multiply => a * b,
                Kind::Divide => a / b,
                Kind::Min => a.min(b),
                Kind::Max => a.max(b),
                Kind::Abs => a.abs(),
                Kind::Clamp => a.max(b).min(c),
                Kind::Remap => d + (e - d) * ((a - b) / (c - b)).clamp(0.0, 1.0),
                Kind::Mix => a + (b - a) * c,
                Kind::Greater => f32::from(a > b),
                Kind::If if a > 0.5 => b,
                Kind::If => c,
                Kind::Oscillator => {
                    memory = (memory + a * step).fract();
                    (TAU * memory).sin()
                }
                Kind::Noise => {
                    memory = (memory + a * step).rem_euclid(NOISE_PERIOD as f32);
                    noise(memory, node as u32)
                }
                Kind::Damp if b > 0.0 => a + (last - a) * 0.5f32.powf(step / b),
                Kind::Damp => a,
                Kind::Spring => {
                    memory = spring::next_velocity(memory, (a - last) * TAU * b, TAU * b * step, c);
                    last + memory * step
                }
                Kind::Slew => last + (a - last).max(-b.abs() * step).min(b.abs() * step),
            };
            // Replace NaN and infinity with 0, so that they neither reach the face nor persist.
            state.current[node] = [value, memory].map(|x| if x.is_finite() { x } else { 0.0 });
            if *kind == Kind::Output {
                write(*key, state.current[node][0]);
            }
        }
    }
}

impl ProgramState {
    pub fn start(&mut self) {
        self.seconds = Some(0.0);
        self.current.fill([0.0; 2]);
        self.previous.fill([0.0; 2]);
    }

    pub fn advance(&mut self, program: &Program, seconds: f64) {
        self.previous.copy_from_slice(&self.current);
        let elapsed = self.seconds.map(|elapsed| elapsed + seconds);
        self.seconds = elapsed.filter(|&time| program.seconds.is_none_or(|end| time <= end));
    }
}

const NOISE_PERIOD: u32 = 256;

/// Value noise from -1 to 1, which eases between random values at the integers.
fn noise(position: f32, seed: u32) -> f32 {
    let knot = |index: u32| {
        let hash = (index % NOISE_PERIOD + seed * NOISE_PERIOD + 1).wrapping_mul(0x9e37_79b9);
        let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
        ((hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35) >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let (from, fraction) = (position as u32, position.fract());
    knot(from) + (knot(from + 1) - knot(from)) * smoothstep(fraction)
}
