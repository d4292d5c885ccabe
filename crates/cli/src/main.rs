//! The sparsid command line.

fn main() {}
