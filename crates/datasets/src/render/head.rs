//! One person's head, as depth and albedo seen from the front.

use rand::{Rng, RngExt};

use super::field::{Blob, Field};

/// What a face changes from photo to photo.
#[derive(Clone, Copy)]
pub(super) struct Expression {
    smile: f32,
    brow_lift: f32,
    eye_opening: f32,
    gaze: f32,
}

impl Expression {
    pub fn random(rng: &mut impl Rng) -> Self {
        Self {
            smile: rng.random_range(-0.2..0.7),
            brow_lift: rng.random_range(0.0..0.025),
            eye_opening: rng.random_range(0.8..1.1),
            gaze: rng.random_range(-0.02..0.02),
        }
    }
}

pub(super) struct Head {
    /// Height above the backdrop, which is at zero.
    pub depth: Field,
    pub albedo: Field,
    /// How much of each cell the head covers.
    pub cover: Field,
    skin: f32,
    hair: f32,
}

impl Head {
    /// The head of the person whom `rng` stands for. The draws never depend on the expression.
    pub fn random(rng: &mut impl Rng, expression: Expression) -> Self {
        let mut head = Self::skull(rng);
        let eye_line = rng.random_range(-0.24..-0.08);
        let nose_tip = eye_line + rng.random_range(0.34..0.50);
        let mouth_line = nose_tip + rng.random_range(0.20..0.30);
        head.add_character(rng);
        head.add_hair(rng, mouth_line);
        head.add_nose(rng, eye_line, nose_tip);
        head.add_eyes(rng, eye_line, expression);
        head.add_mouth(rng, mouth_line, expression);
        head
    }

    /// An ellipsoid that narrows toward the chin.
    fn skull(rng: &mut impl Rng) -> Self {
        let (width, height) = (rng.random_range(0.74..0.92), rng.random_range(1.02..1.16));
        let (taper, fullness) = (rng.random_range(0.0..0.3), rng.random_range(0.55..0.75));
        let inside = Field::from_fn(|x, y: f32| {
            let (u, v) = (x / (width * (1.0 - taper * y * y.max(0.0))), y / height);
            (1.0 - u * u - v * v).max(0.0)
        });
        let map = |f: &dyn Fn(f32) -> f32| Field(inside.0.iter().map(|&v| f(v)).collect());
        let skin = rng.random_range(0.4..0.85);
        Self {
            depth: map(&|inside| fullness * inside.sqrt()),
            cover: map(&|inside| (inside * 16.0).min(1.0)),
            albedo: Field::from_fn(|_, _| skin),
            skin,
            hair: skin * rng.random_range(0.08..0.5),
        }
    }

    /// Bone structure, complexion and moles: what keeps thousands of people apart.
    fn add_character(&mut self, rng: &mut impl Rng) {
        for _ in 0..24 {
            let [x, y] = [rng.random_range(0.0..0.7), rng.random_range(-0.8..0.95)];
            let radii = [rng.random_range(0.08..0.28), rng.random_range(0.08..0.28)];
            let height = rng.random_range(-0.13..0.13) * f32::min(radii[0], radii[1]);
            let (slope, tint) = (rng.random_range(-0.8..0.8), rng.random_range(-0.09..0.09));
            for side in [-1.0, 1.0] {
                let blob = Blob::new([side * x, y], radii).bent(side * slope, 0.0);
                self.depth.raise(blob, height * rng.random_range(0.5..1.5));
                self.albedo.raise(blob, tint * self.skin);
            }
        }
        for _ in 0..rng.random_range(0..5) {
            let centre = [rng.random_range(-0.6..0.6), rng.random_range(-0.6..0.8)];
            self.albedo.paint(Blob::new(centre, [0.025, 0.025]), 0.5 * self.skin, 1.0);
        }
    }

    fn add_hair(&mut self, rng: &mut impl Rng, mouth_line: f32) {
        let hairline = rng.random_range(-1.3..-0.95);
        let cap = Blob::new([0.0, hairline], [1.3, 0.42]);
        let cap = cap.bent(rng.random_range(-0.2..0.2), rng.random_range(0.4..1.1));
        self.albedo.paint(cap, self.hair, 6.0);
        for _ in 0..8 {
            let x: f32 = rng.random_range(-0.7..0.7);
            let radii = [rng.random_range(0.06..0.25), rng.random_range(0.1..0.25)];
            let lock = Blob::new([x, hairline + 0.3 + 0.6 * x * x], radii);
            let lock = lock.bent(rng.random_range(-1.0..1.0), 0.0);
            self.albedo.paint(lock, self.hair * rng.random_range(0.8..1.3), 3.0);
            self.depth.raise(lock, 0.03);
        }
        if rng.random_bool(0.2) {
            let beard = Blob::new([0.0, mouth_line + 0.36], [rng.random_range(0.25..0.8), 0.26]);
            self.albedo.paint(beard.bent(0.0, -1.3), self.hair, rng.random_range(0.6..2.5));
        }
        if rng.random_bool(0.2) {
            let moustache = Blob::new([0.0, mouth_line - 0.11], [0.28, 0.05]);
            self.albedo.paint(moustache.bent(0.0, 1.2), self.hair, 2.0);
        }
    }

    fn add_nose(&mut self, rng: &mut impl Rng, eye_line: f32, tip: f32) {
        let (width, length) = (rng.random_range(0.09..0.16), tip - eye_line);
        let ridge = Blob::new([0.0, eye_line + 0.6 * length], [1.1 * width, 0.8 * length]);
        self.depth.raise(ridge, rng.random_range(0.06..0.13));
        self.depth.raise(Blob::new([0.0, tip - 0.04], [width, 0.12]), rng.random_range(0.03..0.08));
        for side in [-1.0, 1.0] {
            self.depth.raise(Blob::new([side * width, tip], [0.08, 0.08]), 0.04);
            let nostril = Blob::new([side * 0.65 * width, tip + 0.05], [0.05, 0.028]);
            self.albedo.paint(nostril, 0.3 * self.skin, 1.2);
        }
    }

    fn add_eyes(&mut self, rng: &mut impl Rng, y: f32, expression: Expression) {
        let (spacing, width) = (rng.random_range(0.27..0.39), rng.random_range(0.11..0.16));
        let height = rng.random_range(0.04..0.065) * expression.eye_opening;
        let (slant, iris) = (rng.random_range(-0.2..0.1), rng.random_range(0.08..0.35));
        let socket = rng.random_range(0.03..0.09);
        let brow_y = y - rng.random_range(0.13..0.23) - expression.brow_lift;
        let brow_radii = [rng.random_range(0.15..0.23), rng.random_range(0.022..0.055)];
        let (brow_slope, arch) = (rng.random_range(-0.2..0.2), rng.random_range(0.3..2.2));
        let lens = [0.85 * spacing, rng.random_range(0.14..0.21)];
        let glasses = rng.random_bool(0.2);
        for side in [-1.0, 1.0] {
            let x = side * spacing;
            let eye = |y| Blob::new([x, y], [width, height]).bent(side * slant, 1.0);
            self.depth.raise(Blob::new([x, y - 0.02], [0.28, 0.2]), -socket);
            self.depth.raise(Blob::new([x, y], [1.2 * width, 0.1]), 0.03);
            self.albedo.paint(eye(y - 0.022), 0.25 * self.skin, 2.5);
            self.albedo.paint(eye(y), 0.85, 2.0);
            let pupil = [x + expression.gaze, y - 0.005];
            self.albedo.paint(Blob::new(pupil, [0.058, height]), iris, 3.0);
            self.albedo.paint(Blob::new(pupil, [0.026, 0.026]), 0.03, 2.0);
            let brow = Blob::new([x + side * 0.02, brow_y], brow_radii);
            self.albedo.paint(brow.bent(side * brow_slope, arch), self.hair, 1.6);
            if glasses {
                self.albedo.outline(Blob::new([x, y + 0.02], lens), 0.1);
            }
        }
        if glasses {
            self.albedo.paint(Blob::new([0.0, y - 0.02], [0.1, 0.02]), 0.1, 3.0);
        }
    }

    fn add_mouth(&mut self, rng: &mut impl Rng, y: f32, expression: Expression) {
        let (width, lip) = (rng.random_range(0.19..0.32), rng.random_range(0.03..0.06));
        let curve = rng.random_range(-0.3..0.3) - expression.smile;
        let tone = self.skin * rng.random_range(0.55..0.85);
        let band = |y, height| Blob::new([0.0, y], [width, height]).bent(0.0, curve);
        for offset in [-0.6 * lip, 0.8 * lip] {
            self.depth.raise(band(y + offset, 1.5 * lip), 0.02);
            self.albedo.paint(band(y + offset, lip), tone, 2.5);
        }
        self.albedo.paint(band(y, 0.018), 0.2 * self.skin, 1.5);
        let chin = Blob::new([0.0, y + 0.3], [rng.random_range(0.18..0.35), 0.18]);
        self.depth.raise(chin, rng.random_range(0.02..0.07));
    }
}
