use std::f64::consts::{PI, SQRT_2};

use sparsid_features::{Extractor, Gabor, Gray, GrayImage, Pixels};

use crate::distance;

fn texture(width: usize, height: usize) -> GrayImage {
    let level = |x: f64, y: f64| 60.0 + 30.0 * (x * x / 90.0).sin() + 25.0 * (x * y / 70.0).cos();
    GrayImage::from_fn(width, height, |x, y| level(x as f64, y as f64) as u8).unwrap()
}

/// Normalised Gaussian weights, with the index and offset of each of `count` evenly spread points
/// that lies within `reach` standard deviations of the `index`th of `of` such points.
fn window(count: usize, index: usize, of: usize, sigma: f64, reach: f64) -> Vec<(usize, f64, f64)> {
    let at = |i: usize, n: usize| (i as f64 + 0.5) * 64.0 / n as f64;
    let near = (0..count).map(|i| (i, at(i, count) - at(index, of)));
    let near = near.filter(|(_, d)| d.abs() <= reach * sigma);
    let bell = |d: f64| (-d * d / (2.0 * sigma * sigma)).exp();
    let total: f64 = near.clone().map(|(_, d)| bell(d)).sum();
    near.map(|(i, d)| (i, d, bell(d) / total)).collect()
}

/// One filter's magnitude at one grid point, by a plain two-dimensional sum.
fn response(levels: &[f64], channel: usize, column: usize, row: usize) -> f64 {
    let (mirrored, scale, angle) = (channel / 16 == 1, channel % 16 / 4, channel % 4);
    let gain = SQRT_2.powi(-(scale as i32));
    let (k, theta) = (gain * PI / 2.0, (angle as f64 + 0.5) * PI / 8.0);
    let (kx, ky) = (k * if mirrored { PI - theta } else { theta }.cos(), k * theta.sin());
    let factor = |line, frequency: f64, balanced: bool| {
        let window = window(64, line, 16, 1.3 * PI / k, 2.5);
        let wave = |d: f64| [(frequency * d).cos(), (frequency * d).sin()];
        let bias = [0, 1].map(|c| match balanced {
            true => window.iter().map(|&(_, d, w)| w * wave(d)[c]).sum(),
            false => 0.0,
        });
        let tap = |&(i, d, w): &(usize, f64, f64)| (i, [0, 1].map(|c| w * (wave(d)[c] - bias[c])));
        window.iter().map(tap).collect::<Vec<_>>()
    };
    let (across, down) = (factor(column, kx, kx.abs() > ky), factor(row, ky, ky > kx.abs()));
    let (mut re, mut im) = (0.0, 0.0);
    for (y, [a, b]) in down {
        for (x, [c, d]) in &across {
            re += levels[y * 64 + x] * (a * c - b * d);
            im += levels[y * 64 + x] * (a * d + b * c);
        }
    }
    (gain * re.hypot(im) - 1e-5).max(0.0)
}

/// The documented definition, step by step, in double precision.
fn reference(image: Gray<'_>) -> Vec<f32> {
    let pixels = Pixels::new(64, 64).unwrap().features(image).unwrap();
    let levels: Vec<_> = pixels.iter().map(|&p| (f64::from(p) * 255.0 + 1.0).powf(0.25)).collect();
    let mut cells = [[0.0; 32]; 100];
    for channel in 0..32 {
        let grid: Vec<_> = (0..256).map(|i| response(&levels, channel, i % 16, i / 16)).collect();
        for (i, cell) in cells.iter_mut().enumerate() {
            for (y, _, wy) in window(16, i / 10, 10, 0.4 * 6.4, 3.0) {
                for (x, _, wx) in window(16, i % 10, 10, 0.4 * 6.4, 3.0) {
                    cell[channel] += wy * wx * grid[y * 16 + x];
                }
            }
        }
    }
    let norm = |cell: &[f64; 32]| cell.iter().map(|v| v * v).sum::<f64>().sqrt();
    let floor = cells.iter().map(norm).sum::<f64>() / 300.0;
    cells.iter().flat_map(|cell| cell.map(|v| (v / (norm(cell) + floor)).sqrt() as f32)).collect()
}

#[test]
fn features_follow_their_definition() {
    for image in [texture(92, 112), texture(40, 33)] {
        let mut out = vec![f32::NAN; Gabor::DIM];
        Gabor::default().extract(image.view(), &mut out).unwrap();
        assert!(distance(&out, &reference(image.view())) < 1e-3);
    }
}

#[test]
fn blank_frames_give_zeros() {
    let gabor = Gabor::default();
    for (level, width, height) in [(0, 64, 64), (255, 379, 1001), (131, 92, 112), (7, 1, 1)] {
        let blank = GrayImage::from_fn(width, height, |_, _| level).unwrap();
        assert!(gabor.features(blank.view()).unwrap().iter().all(|&value| value == 0.0));
    }
}

#[test]
fn exposure_changes_nothing() {
    let (gabor, dim) = (Gabor::default(), texture(92, 112));
    let bright = GrayImage::from_fn(92, 112, |x, y| 2 * dim.view().get(x, y) + 1).unwrap();
    let [dim, bright] = [dim, bright].map(|image| gabor.features(image.view()).unwrap());
    assert!(distance(&dim, &bright) < 5e-3);
}

#[test]
fn a_grating_excites_its_own_filter() {
    let gabor = Gabor::default();
    for (channel, k, theta) in
        [(1, PI / 2.0, 1.5), (10, PI / 4.0, 2.5), (20, PI / SQRT_2 / 2.0, 7.5)]
    {
        let (sin, cos) = (theta * PI / 8.0f64).sin_cos();
        let level = |x, y| 128.0 + 60.0 * (k * (x as f64 * cos + y as f64 * sin)).cos();
        let grating = GrayImage::from_fn(64, 64, |x, y| level(x, y) as u8).unwrap();
        let middle = &gabor.features(grating.view()).unwrap()[55 * 32..][..32];
        assert_eq!((0..32).max_by(|&a, &b| middle[a].total_cmp(&middle[b])), Some(channel));
    }
}
