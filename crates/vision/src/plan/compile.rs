//! From ONNX's nodes to steps. An operator, attribute or shape that is not known here gives `None`,
//! and the network is left to rten.

use std::collections::HashMap;

use super::image::LANES;
use super::{Convolution, Dense, Depthwise, Finish, Layer, Plan, Pointwise, Step, Window};
use crate::onnx::Onnx;
use crate::onnx::messages::{Node, STANDARD};
use crate::onnx::weights::{Numbers, Values};

/// What is known of a value before the size of the input is.
#[derive(Clone, Copy)]
struct Value {
    index: usize,
    /// It is 0 for a flat list.
    channels: usize,
    pitch: usize,
    shape: Shape,
    /// Whether some other node reads it too.
    is_shared: bool,
}

/// What ONNX takes a value for.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// `[1, channels, height, width]`.
    Image,
    /// `[1, length]`.
    Vector,
    /// `[1, height, width, channels]` or `[1, height × width, channels]`, held as a flat list.
    Pixels { channels: usize },
}

struct Compiler<'a> {
    onnx: &'a Onnx,
    values: HashMap<&'a str, Value>,
    steps: Vec<Step>,
    /// Of the node or the output at hand.
    label: String,
}

impl Plan {
    /// The error is the label of the first layer that a plan cannot run.
    pub fn compile(onnx: &Onnx) -> Result<Self, String> {
        let mut compiler =
            Compiler { onnx, values: HashMap::new(), steps: Vec::new(), label: String::new() };
        let Some(outputs) = compiler.add_graph() else {
            return Err(compiler.label);
        };
        let mut last_uses = vec![usize::MAX; compiler.steps.len() + 1];
        for (i, step) in compiler.steps.iter().enumerate() {
            step.reads().filter(|value| !outputs.contains(value)).for_each(|v| last_uses[v] = i);
        }
        Ok(Self { steps: compiler.steps, outputs, last_uses, spares: Default::default() })
    }
}

impl<'a> Compiler<'a> {
    /// Gives the index of each output.
    fn add_graph(&mut self) -> Option<Vec<usize>> {
        let graph = &self.onnx.graph;
        let mut readers = HashMap::<_, usize>::new();
        let read = graph.nodes.iter().flat_map(|node| &node.inputs);
        for name in read.chain(graph.outputs.iter().map(|output| &output.name)) {
            *readers.entry(name).or_default() += 1;
        }
        let input = Value { index: 0, channels: 3, pitch: 3, shape: Shape::Image, is_shared: true };
        self.values.insert(&graph.inputs.first()?.name, input);
        for node in graph.nodes.iter().filter(|node| node.operator != "Constant") {
            self.label = node.label();
            let ([name], true) = (&*node.outputs, is_known(node)) else {
                return None;
            };
            let mut value = self.add(node)?;
            value.is_shared |= readers.get(name) != Some(&1);
            self.values.insert(name, value);
        }
        let flat = |name: &String| {
            self.label = name.clone();
            let value = *self.values.get(&**name)?;
            Some(self.flatten(value).index)
        };
        graph.outputs.iter().map(|output| &output.name).map(flat).collect()
    }

    fn add(&mut self, node: &Node) -> Option<Value> {
        let value = |i: usize| self.values.get(&**node.inputs.get(i)?).copied();
        let (input, other) = (value(0)?, value(1));
        let is_image = input.shape == Shape::Image;
        let has = |name, ints: &[i64]| node.attribute(name).is_some_and(|a| a.ints == ints);
        match &*node.operator {
            "Identity" => Some(input),
            "Conv" if is_image => self.convolution(node, input),
            "Gemm" if input.shape == Shape::Vector => self.dense(node, input),
            "Flatten" if is_usual(node, "axis", 1) => Some(self.flatten(input)),
            "Reshape" if is_usual(node, "allowzero", 0) => self.reshape(node, input),
            "Transpose" if is_image && has("perm", &[0, 2, 3, 1]) => {
                let list = self.push(input, Layer::Flatten { planar: false }, 0);
                Some(Value { shape: Shape::Pixels { channels: input.channels }, ..list })
            }
            "Sigmoid" => Some(self.push_alike(input, Layer::Sigmoid)),
            "MaxPool"
                if is_image && has("kernel_shape", &[2, 2]) && is_usual(node, "ceil_mode", 0) =>
            {
                let halves = matches!(window(node, 2)?, Window { stride: 2, pad: 0, .. });
                halves.then(|| self.push_alike(input, Layer::Halve))
            }
            "Resize" if is_image => {
                let doubles = self.weight(node, 2)?.floats() == [1.0, 1.0, 2.0, 2.0]
                    && node.says("mode", "nearest")
                    && node.says("nearest_mode", "floor")
                    && node.says("coordinate_transformation_mode", "asymmetric");
                doubles.then(|| self.push_alike(input, Layer::Double))
            }
            "Add" if other.is_some() => {
                let alike = |other: &Value| {
                    [other.channels, other.pitch] == [input.channels, input.pitch]
                        && other.shape == input.shape
                };
                let other = other.filter(|other| input.channels > 0 && alike(other))?;
                Some(self.push_alike(input, Layer::Add(other.index)))
            }
            _ if input.channels > 0 => self.finish(node, input),
            _ => None,
        }
    }

    /// Takes only targets that fit an input of any size.
    fn reshape(&mut self, node: &Node, input: Value) -> Option<Value> {
        let target = self.onnx.lists.get(node.inputs.get(1)?)?;
        match (&target[..], input.shape) {
            ([0 | 1, -1], _) => Some(self.flatten(input)),
            (&[0 | 1, -1, last], Shape::Pixels { channels }) if last == channels as i64 => {
                Some(input)
            }
            _ => None,
        }
    }

    /// Appends a node that works channel by channel to the step before it.
    fn finish(&mut self, node: &Node, mut value: Value) -> Option<Value> {
        if value.is_shared || !self.steps[value.index - 1].finish.is_linear() {
            value = self.push_alike(value, Layer::Copy);
        }
        let [first, second, third, fourth] = [1, 2, 3, 4].map(|i| self.weight(node, i));
        let each =
            |weight: Option<&Numbers>| Some(weight.filter(|w| w.len() == value.channels)?.floats());
        let by_channel: &[usize] = match value.shape {
            Shape::Image => &[1, value.channels, 1, 1],
            _ => &[1, value.channels],
        };
        // ONNX lines shapes up by their last sides.
        let broadcast = || match first.filter(|weight| weight.shape.len() <= by_channel.len())? {
            weight if weight.len() == 1 => Some(weight.floats().repeat(value.channels)),
            weight if by_channel.ends_with(&weight.shape) => each(first),
            _ => None,
        };
        let map = |values: Vec<f32>, f: &dyn Fn(f32) -> f32| {
            values.into_iter().map(f).collect::<Vec<_>>()
        };
        let finish = &mut self.steps[value.index - 1].finish;
        match &*node.operator {
            "Add" => finish.then_shift(&broadcast()?),
            "Sub" => finish.then_shift(&map(broadcast()?, &|x| -x)),
            "Mul" => finish.then_scale(&broadcast()?),
            "Div" => finish.then_scale(&map(broadcast()?, &f32::recip)),
            "Relu" => finish.then_bend(&vec![0.0; value.channels]),
            "PRelu" => finish.then_bend(&broadcast()?),
            "BatchNormalization" if is_usual(node, "training_mode", 0) => {
                let epsilon = node.attribute("epsilon").map_or(1e-5, |a| a.float);
                finish.then_shift(&map(each(third)?, &|mean| -mean));
                finish.then_scale(&map(each(fourth)?, &|variance| {
                    (variance + epsilon).sqrt().recip()
                }));
                finish.then_scale(&each(first)?);
                finish.then_shift(&each(second)?);
            }
            _ => return None,
        }
        Some(value)
    }

    fn convolution(&mut self, node: &Node, input: Value) -> Option<Value> {
        let kernels = self.weight(node, 1)?;
        let &[channels, inputs, side, across] = &*kernels.shape else {
            return None;
        };
        let window = window(node, side).filter(|_| side == across)?;
        let groups = usize::try_from(node.attribute("group").map_or(1, |a| a.int)).ok()?;
        let whole_vectors = [inputs, channels].iter().all(|count| count.is_multiple_of(LANES));
        let layer = match &kernels.values {
            _ if inputs.checked_mul(groups) != Some(input.channels) => return None,
            _ if inputs == 1 && channels == groups && input.pitch.is_multiple_of(LANES) => {
                Layer::Depthwise(Depthwise::new(&kernels.floats(), input.pitch, window))
            }
            _ if groups != 1 => return None,
            Values::Quantised(blocks)
                if (side, window.stride, blocks.row) == (1, 1, inputs)
                    && whole_vectors
                    && inputs >= Pointwise::LEAST_INPUTS =>
            {
                Layer::Pointwise(Pointwise::new(blocks, channels))
            }
            _ => Layer::Convolution(Convolution::new(
                &kernels.floats(),
                channels,
                input.pitch,
                window,
            )),
        };
        let value = self.push(input, layer, channels);
        self.add_bias(node, value)
    }

    fn dense(&mut self, node: &Node, input: Value) -> Option<Value> {
        let weights = self.weight(node, 1).filter(|weights| weights.shape.len() == 2)?;
        let flag = |name| node.attribute(name).map_or(0, |a| a.int);
        let plain = [flag("transA"), flag("transB")] == [0, 1]
            && ["alpha", "beta"]
                .iter()
                .all(|name| node.attribute(name).is_none_or(|a| a.float == 1.0));
        let input = plain.then(|| self.flatten(input))?;
        let value = self.push(input, Layer::Dense(Dense::new(weights)), weights.shape[0]);
        self.add_bias(node, value)
    }

    fn add_bias(&mut self, node: &Node, value: Value) -> Option<Value> {
        if node.inputs.get(2).is_some_and(|name| !name.is_empty()) {
            let biases = self.weight(node, 2).filter(|biases| biases.len() == value.channels)?;
            self.steps[value.index - 1].finish.then_shift(&biases.floats());
        }
        Some(value)
    }

    /// The values in ONNX's order.
    fn flatten(&mut self, value: Value) -> Value {
        let list = if value.channels == 0 {
            value
        } else {
            self.push(value, Layer::Flatten { planar: true }, 0)
        };
        Value { shape: Shape::Vector, ..list }
    }

    fn push(&mut self, input: Value, layer: Layer, channels: usize) -> Value {
        let pitch = channels.next_multiple_of(LANES);
        self.push_alike(Value { channels, pitch, ..input }, layer)
    }

    fn push_alike(&mut self, input: Value, layer: Layer) -> Value {
        let (label, finish) = (self.label.clone(), Finish::new(input.pitch));
        self.steps.push(Step { label, input: input.index, layer, finish });
        Value { index: self.steps.len(), is_shared: false, ..input }
    }

    fn weight(&self, node: &Node, input: usize) -> Option<&'a Numbers> {
        self.onnx.weights.get(node.inputs.get(input)?)
    }
}

/// Whether each of its attributes is one that is read here, or that cannot change what is run.
fn is_known(node: &Node) -> bool {
    let known: &[&str] = match &*node.operator {
        "BatchNormalization" => &["epsilon", "momentum", "training_mode"],
        "Conv" => &["auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"],
        "Flatten" => &["axis"],
        "Gemm" => &["alpha", "beta", "transA", "transB"],
        "MaxPool" => &[
            "auto_pad",
            "ceil_mode",
            "dilations",
            "kernel_shape",
            "pads",
            "storage_order",
            "strides",
        ],
        "Reshape" => &["allowzero"],
        "Resize" => &["coordinate_transformation_mode", "cubic_coeff_a", "mode", "nearest_mode"],
        "Transpose" => &["perm"],
        _ => &[],
    };
    STANDARD.contains(&&*node.domain) && node.all_attributes().all(|a| known.contains(&&*a.name))
}

/// Whether an integer attribute has its default value.
fn is_usual(node: &Node, name: &str, default: i64) -> bool {
    node.attribute(name).is_none_or(|attribute| attribute.int == default)
}

/// How the node moves its square kernel, if it treats both axes alike.
fn window(node: &Node, side: usize) -> Option<Window> {
    let uniform = |name, usual: usize| match node.attribute(name) {
        Some(list) if list.ints.iter().any(|&int| int != list.ints[0]) => None,
        Some(list) => usize::try_from(*list.ints.first()?).ok(),
        None => Some(usual),
    };
    let (stride, pad) = (uniform("strides", 1)?, uniform("pads", 0)?);
    let plain = (uniform("dilations", 1)?, uniform("kernel_shape", side)?) == (1, side)
        && node.attribute("auto_pad").is_none_or(|a| a.text == b"NOTSET");
    (plain && (1..=LANES).contains(&stride) && pad < side).then_some(Window { side, stride, pad })
}
