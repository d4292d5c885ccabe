//! Benchmarks of sparsid and its peers.
