//! How the solvers scale with the number of atoms, in time and in memory.

use anyhow::{Result, ensure};
use faer::{Mat, Par};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsid_benches::timing::fastest;
use sparsid_solvers::{Dictionary, Homotopy, Omp, Real, Solver, Stop};

const ROWS: usize = 256;
const SIGNALS: usize = 64;
const K: usize = 16;

fn random<T: Real>(rows: usize, columns: usize) -> Mat<T> {
    let mut rng = ChaCha8Rng::seed_from_u64(columns as u64);
    let scale = (3.0 / rows as f64).sqrt();
    Mat::from_fn(rows, columns, |_, _| T::of(rng.random_range(-scale..scale)))
}

fn main() -> Result<()> {
    println!(
        "| Atoms | Lasso, ns a signal and atom | OMP | Peak memory ÷ dictionary |\n|---|---|---|---|"
    );
    for count in [25_000, 50_000, 100_000] {
        let atoms = random::<f32>(ROWS, count);
        let signals =
            Mat::from_fn(ROWS, SIGNALS, |i, j| (0..K).map(|k| atoms[(i, j * K + k)] / 4.0).sum());
        print!("| {count} |");
        for solver in [&Homotopy::penalty(0.01) as &dyn Solver<f32>, &Omp::new(K)] {
            let (seconds, codes) = fastest(|| {
                solver.solve_batch(&Dictionary::new(atoms.as_ref())?, signals.as_ref(), Par::Seq)
            });
            ensure!(
                codes?.iter().all(|code| code.stop != Stop::Stalled && code.support.len() >= K)
            );
            print!(" {:.1} |", seconds * 1e9 / (SIGNALS * count) as f64);
        }
        let bytes = (ROWS * count * size_of::<f32>()) as f64;
        println!(
            " {} |",
            peak_bytes().map_or("unknown".into(), |peak| format!("{:.2}", peak / bytes))
        );
    }
    println!("\nPeak memory is the whole process's, with the caller's own copy of the atoms.");
    Ok(())
}

fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0)
}
