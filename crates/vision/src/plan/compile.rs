//! From ONNX's nodes to steps. Anything unusual gives `None`, and the network is left to rten.

use std::collections::HashMap;

use super::image::LANES;
use super::{Convolution, Dense, Depthwise, Finish, Layer, Plan, Pointwise, Step, Window};
use crate::onnx::weights::{Numbers, Values};
use crate::onnx::{Onnx, messages::Node};

/// What is known of a value before the size of the input is.
#[derive(Clone, Copy)]
struct Value {
    index: usize,
    /// It is 0 for a flat list.
    channels: usize,
    pitch: usize,
    /// Whether ONNX takes it for `[1, channels]`, not for an image.
    is_vector: bool,
    /// Whether some other node reads it too.
    is_shared: bool,
}

struct Compiler<'a> {
    onnx: &'a Onnx,
    values: HashMap<&'a str, Value>,
    steps: Vec<Step>,
}

impl Plan {
    pub fn compile(onnx: &Onnx) -> Option<Self> {
        let graph = &onnx.graph;
        let mut readers = HashMap::<_, usize>::new();
        let read = graph.nodes.iter().flat_map(|node| &node.inputs);
        for name in read.chain(graph.outputs.iter().map(|output| &output.name)) {
            *readers.entry(name).or_default() += 1;
        }
        let input = Value { index: 0, channels: 3, pitch: 3, is_vector: false, is_shared: true };
        let values = HashMap::from([(&*graph.inputs.first()?.name, input)]);
        let mut compiler = Compiler { onnx, values, steps: Vec::new() };
        for node in graph.nodes.iter().filter(|node| node.operator != "Constant") {
            let ([name], "" | "ai.onnx") = (&*node.outputs, &*node.domain) else {
                return None;
            };
            let mut value = compiler.add(node)?;
            value.is_shared |= readers.get(name) != Some(&1);
            compiler.values.insert(name, value);
        }
        let flat = |name: &str| {
            let value = *compiler.values.get(name)?;
            Some(compiler.flatten(value).index)
        };
        let outputs: Vec<_> =
            graph.outputs.iter().map(|o| &*o.name).map(flat).collect::<Option<_>>()?;
        let mut last_uses = vec![usize::MAX; compiler.steps.len() + 1];
        for (i, step) in compiler.steps.iter().enumerate() {
            step.reads().filter(|value| !outputs.contains(value)).for_each(|v| last_uses[v] = i);
        }
        Some(Self { steps: compiler.steps, outputs, last_uses, spares: Default::default() })
    }
}

impl<'a> Compiler<'a> {
    fn add(&mut self, node: &Node) -> Option<Value> {
        let value = |i: usize| self.values.get(&**node.inputs.get(i)?).copied();
        let (input, other) = (value(0)?, value(1));
        let is_image = input.channels > 0 && !input.is_vector;
        let has = |name, ints: &[i64]| node.attribute(name).is_some_and(|a| a.ints == ints);
        let says =
            |name, text: &str| node.attribute(name).is_some_and(|a| a.text == text.as_bytes());
        match &*node.operator {
            "Identity" => Some(input),
            "Conv" if is_image => self.convolution(node, input),
            "Gemm" => self.dense(node, input),
            "Flatten" | "Reshape" => Some(self.flatten(input)),
            "Transpose" if is_image && has("perm", &[0, 2, 3, 1]) => {
                Some(self.push(input, Layer::Flatten { planar: false }, 0))
            }
            "Sigmoid" => Some(self.push_alike(input, Layer::Sigmoid)),
            "MaxPool" if is_image && node.attribute("ceil_mode").is_none_or(|a| a.int == 0) => {
                let halves = matches!(window(node, 2)?, Window { stride: 2, pad: 0, .. });
                halves.then(|| self.push_alike(input, Layer::Halve))
            }
            "Resize" if is_image => {
                let doubles = self.weight(node, 2)?.floats() == [1.0, 1.0, 2.0, 2.0]
                    && says("mode", "nearest")
                    && says("nearest_mode", "floor")
                    && says("coordinate_transformation_mode", "asymmetric");
                doubles.then(|| self.push_alike(input, Layer::Double))
            }
            "Add" if other.is_some() => {
                let alike = |other: &Value| {
                    [other.channels, other.pitch] == [input.channels, input.pitch]
                        && other.is_vector == input.is_vector
                };
                let other = other.filter(|other| input.channels > 0 && alike(other))?;
                Some(self.push_alike(input, Layer::Add(other.index)))
            }
            _ if input.channels > 0 => self.finish(node, input),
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
        let broadcast = || match first? {
            weight if weight.len() == 1 => Some(weight.floats().repeat(value.channels)),
            weight if value.is_vector || weight.shape.ends_with(&[value.channels, 1, 1]) => {
                each(first)
            }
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
            // MXNet's exporter leaves the slopes in one dimension.
            "PRelu" => finish
                .then_bend(&broadcast().or_else(|| each(first.filter(|w| w.shape.len() == 1)))?),
            "BatchNormalization" => {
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
        self.add_bias(node, Value { is_vector: true, ..value })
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
        if value.channels == 0 {
            value
        } else {
            self.push(value, Layer::Flatten { planar: true }, 0)
        }
    }

    fn push(&mut self, input: Value, layer: Layer, channels: usize) -> Value {
        let pitch = channels.next_multiple_of(LANES);
        self.push_alike(Value { channels, pitch, is_vector: false, ..input }, layer)
    }

    fn push_alike(&mut self, input: Value, layer: Layer) -> Value {
        self.steps.push(Step { input: input.index, layer, finish: Finish::new(input.pitch) });
        Value { index: self.steps.len(), is_shared: false, ..input }
    }

    fn weight(&self, node: &Node, input: usize) -> Option<&'a Numbers> {
        self.onnx.weights.get(node.inputs.get(input)?)
    }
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
