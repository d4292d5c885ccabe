//! Stands in for `interpreter.rs` in a build without rten's interpreter, which is megabytes smaller.

use std::sync::Arc;

use crate::onnx::Onnx;

pub type Failure = String;

pub enum Interpreter {}

impl Interpreter {
    pub fn new(_: Onnx, unplanned: &str) -> Result<Self, Failure> {
        Err(format!("layer \"{unplanned}\" needs a build with `any-network`"))
    }

    pub fn run(
        &self,
        _: Vec<f32>,
        _: (usize, usize),
        _: &Arc<ThreadPool>,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        match *self {}
    }
}

/// Like rten's, it runs work on the caller's thread if it could start none.
#[derive(Debug)]
pub struct ThreadPool(Option<rayon::ThreadPool>);

impl ThreadPool {
    pub fn with_num_threads(count: usize) -> Self {
        Self(rayon::ThreadPoolBuilder::new().num_threads(count).build().ok())
    }

    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
