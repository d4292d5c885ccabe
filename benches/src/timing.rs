//! A stopwatch that works as the peers' does (`benches/peers/timing.py`).

use std::hint::black_box;
use std::time::Instant;

/// The seconds that the fastest call of `work` took, and the last result. It calls at least twice
/// and for a quarter of a second, but only once if that takes over two seconds.
pub fn fastest<R>(mut work: impl FnMut() -> R) -> (f64, R) {
    let (began, mut best) = (Instant::now(), f64::INFINITY);
    loop {
        let is_repeat = best.is_finite();
        let start = Instant::now();
        let result = black_box(work());
        best = best.min(start.elapsed().as_secs_f64());
        if began.elapsed().as_secs_f64() > if is_repeat { 0.25 } else { 2.0 } {
            return (best, result);
        }
    }
}

/// The geometric mean.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
