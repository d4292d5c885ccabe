//! Lighting a head, turning it and taking its picture.

use rand::{Rng, RngExt};
use sparsid_features::GrayImage;

use super::{
    field::{CELLS_PER_UNIT, Field, HEIGHT, WIDTH, coordinate},
    head::Head,
};

/// A picture of `head` under a random lamp, in a random slight pose, with sensor noise.
pub(super) fn photograph(head: &Head, rng: &mut impl Rng) -> GrayImage {
    let lit = light(head, rng);
    let mut within = |limit: f32| rng.random_range(-limit..limit);
    let (yaw, pitch, roll) = (within(0.14), within(0.08), within(0.05));
    let (zoom, shift) = (1.0 + within(0.03), [within(0.02), within(0.02)]);
    let mut noise = vec![0u8; WIDTH * HEIGHT];
    rng.fill_bytes(&mut noise);
    GrayImage::from_fn(WIDTH, HEIGHT, |column, row| {
        let (u, v) = (coordinate(column, WIDTH), coordinate(row, HEIGHT));
        let (x, y) = (zoom * (u + roll * v) + shift[0], zoom * (v - roll * u) + shift[1]);
        // For small angles a point moves by its distance from the axis of the turn.
        let arm = head.depth.nearest(x, y) - 0.4;
        let brightness = lit.bilinear(x - yaw * arm, y - pitch * arm);
        (250.0 * brightness + f32::from(noise[row * WIDTH + column]) / 50.0) as u8
    })
    .expect("the picture's size is not zero")
}

/// Lambertian shading from one lamp, plus ambient light, in front of a plain backdrop.
fn light(head: &Head, rng: &mut impl Rng) -> Field {
    let (right, down): (f32, f32) = (rng.random_range(-1.1..1.1), rng.random_range(-0.8..0.3));
    let lamp = rng.random_range(0.65..0.95) / (right * right + down * down + 1.0).sqrt();
    let (ambient, backdrop) = (rng.random_range(0.15..0.35), rng.random_range(0.15..0.35));
    let depth = &head.depth.0;
    let mut lit = vec![backdrop; depth.len()];
    for i in WIDTH..depth.len() - WIDTH {
        let slope = |step| (depth[i + step] - depth[i - step]) * (CELLS_PER_UNIT / 2.0);
        let (dx, dy) = (slope(1), slope(WIDTH));
        let facing = (1.0 - dx * right - dy * down) / (dx * dx + dy * dy + 1.0).sqrt();
        let shade = head.albedo.0[i] * (ambient + lamp * facing.max(0.0));
        lit[i] += (shade - backdrop) * head.cover.0[i];
    }
    Field(lit)
}
