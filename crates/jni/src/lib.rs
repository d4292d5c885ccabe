#![doc = include_str!("../README.md")]

mod answers;
mod exception;
mod frame;
mod handles;
mod native;
#[cfg_attr(not(feature = "vision"), path = "no_networks.rs")]
mod networks;
mod threads;
#[cfg(feature = "vision")]
mod watch;
