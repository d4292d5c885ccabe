//! The classifier against naive references and known distributions.

mod gallery;
mod open_set;
