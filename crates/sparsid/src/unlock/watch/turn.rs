//! Telling a head that turns from a picture that is moved.
//!
//! However a flat picture is moved, its nose keeps its place among the eyes and the mouth. A real
//! nose does not. Two photos that are shown in turn give two places with nothing between, so the
//! places between are asked for too.

use std::collections::VecDeque;

/// How far the nose must swing, in radians. `cargo xtask calibrate turn` prints how far it does for
/// prints and for heads.
const TURN: f32 = 0.4;
/// A frame is worth judging when the nose has swung this far since the last one that was.
pub(super) const NOTABLE_STEP: f32 = TURN / 8.0;
/// The seconds in which it must do so. Over longer, the landmarks' rare errors would add up to a turn.
const WINDOW: f64 = 4.0;
/// The most frames that are kept, however fast they come.
const MOST_FRAMES: usize = 256;

/// The time and the angle of the nose in a visit's latest frames.
#[derive(Default)]
pub(super) struct Swing(VecDeque<(f64, f32)>);

impl Swing {
    pub fn add(&mut self, time: f64, nose: f32) {
        self.0.retain(|(then, _)| time - then <= WINDOW);
        if self.0.len() == MOST_FRAMES {
            self.0.pop_front();
        }
        self.0.push_back((time, nose));
    }

    /// Whether the angles span a turn, with no gap of half their span.
    pub fn is_turn(&self) -> bool {
        let mut angles = Vec::from_iter(self.0.iter().map(|&(_, nose)| nose));
        angles.sort_by(f32::total_cmp);
        let gaps = angles.windows(2).map(|pair| pair[1] - pair[0]);
        let span: f32 = gaps.clone().sum();
        span >= TURN && gaps.fold(0.0, f32::max) < span / 2.0
    }
}
