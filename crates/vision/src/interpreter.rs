//! Any ONNX network, on rten's interpreter.

use std::collections::HashSet;
use std::process;
use std::sync::{Arc, OnceLock};

use prost::Message;
pub use rten::ThreadPool;
use rten::{Model, ModelOptions, RunOptions, Value};

use crate::onnx::Onnx;
use crate::onnx::messages::{self, Weight};

/// rten knows an ONNX file by this field, whatever its value.
const IR_VERSION: i64 = 10;

pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Interpreter(Box<Model>);

impl Interpreter {
    pub fn new(onnx: Onnx) -> Result<Self, Failure> {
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

/// A file that rten accepts. Node names are dropped, because rten confuses them with values of
/// the same name. So are declared shapes, which would tie a network to one input size.
fn plain_file(Onnx { mut graph, weights }: Onnx) -> Vec<u8> {
    let mut lacking: HashSet<_> = graph.nodes.iter().flat_map(|node| &node.inputs).collect();
    graph.nodes.iter().flat_map(|node| &node.outputs).for_each(|name| _ = lacking.remove(name));
    graph.weights.retain(|w| Weight::decode(w.clone()).is_ok_and(|w| lacking.remove(&w.name)));
    let folded = lacking.iter().filter_map(|&name| Some(weights.get(name)?.to_weight(name)));
    graph.weights.extend(folded.map(|weight| weight.encode_to_vec().into()));
    for value in graph.inputs.iter_mut().chain(&mut graph.outputs) {
        value.kind = None;
    }
    messages::Model { version: Some(IR_VERSION), graph: Some(graph) }.encode_to_vec()
}
