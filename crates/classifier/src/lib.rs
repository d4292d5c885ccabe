//! Sparse-representation classification of vectors.
