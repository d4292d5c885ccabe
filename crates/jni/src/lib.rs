#![doc = include_str!("../README.md")]

mod exception;
mod frame;
mod handles;
mod identification;
mod native;
mod networks;
mod threads;
