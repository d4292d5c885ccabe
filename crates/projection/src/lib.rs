//! Random, optimised and learned linear projections for sparse classification.
