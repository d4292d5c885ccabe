//! Any ONNX network, on rten's interpreter.

use std::collections::{HashSet, VecDeque};
use std::process;
use std::sync::{Arc, OnceLock};

use prost::Message;
pub use rten::ThreadPool;
use rten::{Model, ModelOptions, RunOptions, Value};

use crate::onnx::Onnx;
use crate::onnx::messages::{self, Node, Weight};

/// rten knows an ONNX file by this field, whatever its value.
const IR_VERSION: i64 = 10;

pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Interpreter(Box<Model>);

impl Interpreter {
    pub fn new(onnx: Onnx, _unplanned: &str) -> Result<Self, Failure> {
        refuse_misread_layers(&onnx)?;
        // rten optimises on its global pool, whose threads a forked process would wait for in vain.
        static POOL_OWNER: OnceLock<u32> = OnceLock::new();
        let mut options = ModelOptions::with_all_ops();
        options.enable_optimization(*POOL_OWNER.get_or_init(process::id) == process::id());
        Ok(Self(options.load(plain_file(onnx))?.into()))
    }

    pub fn run(
        &self,
        planes: Vec<f32>,
        (width, height): (usize, usize),
        pool: &Arc<ThreadPool>,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        let input =
            (self.0.input_ids()[0], Value::from_shape([1, 3, height, width], planes)?.into());
        let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
        let values = self.0.run(vec![input], self.0.output_ids(), Some(options))?;
        let flat = |value: Value| Some(value.into_tensor::<f32>()?.into_data());
        let values: Option<_> = values.into_iter().map(flat).collect();
        Ok(values.ok_or("its output is not 32-bit floats")?)
    }
}

/// Looks through every layer, those in branches and loops too.
fn refuse_misread_layers(onnx: &Onnx) -> Result<(), String> {
    let mut nodes = VecDeque::from(onnx.graph.nodes.clone());
    while let Some(node) = nodes.pop_front() {
        if let Some(setting) = misread_setting(&node, onnx.opset) {
            return Err(format!(
                "layer \"{}\" has {setting}, which is not supported",
                node.label()
            ));
        }
        let bodies = node.all_attributes().filter_map(|attribute| attribute.graph);
        nodes.extend(bodies.flat_map(|body| body.nodes));
    }
    Ok(())
}

/// A setting that rten 0.24 takes for another, and says nothing.
fn misread_setting(node: &Node, opset: i64) -> Option<&'static str> {
    let is_on_last_axis = || node.attribute("axis").is_some_and(|axis| axis.int == -1);
    match &*node.operator {
        // It pads as for SAME_UPPER.
        _ if node.says("auto_pad", "SAME_LOWER") => Some("SAME_LOWER padding"),
        // It interpolates linearly.
        "Resize" if node.says("mode", "cubic") => Some("cubic interpolation"),
        // It normalises along one axis, where older opsets take all the axes from that one on.
        "Softmax" | "LogSoftmax" if opset < 13 && !is_on_last_axis() => {
            Some("an axis other than -1 in an opset before 13")
        }
        _ => None,
    }
}

/// A file that rten accepts. Nodes go by their labels, because rten confuses a node with a value of
/// the same name. Declared shapes are dropped, which would tie a network to one input size.
fn plain_file(Onnx { mut graph, weights, .. }: Onnx) -> Vec<u8> {
    graph.nodes.iter_mut().for_each(|node| node.name = node.label());
    let mut lacking: HashSet<_> = graph.nodes.iter().flat_map(|node| &node.inputs).collect();
    graph.nodes.iter().flat_map(|node| &node.outputs).for_each(|name| _ = lacking.remove(name));
    graph.weights.retain(|w| Weight::decode(w.clone()).is_ok_and(|w| lacking.remove(&w.name)));
    let folded = lacking.iter().filter_map(|&name| Some(weights.get(name)?.to_weight(name)));
    graph.weights.extend(folded.map(|weight| weight.encode_to_vec().into()));
    for value in graph.inputs.iter_mut().chain(&mut graph.outputs) {
        value.kind = None;
    }
    messages::Model { version: Some(IR_VERSION), graph: Some(graph), opsets: vec![] }
        .encode_to_vec()
}
