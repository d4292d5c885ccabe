//! Geometry on made-up faces, and the networks against OpenCV's answers.

mod geometry;
mod hard_photos;
mod networks;
