//! Every tolerance, with its reason.
//!
//! Atoms and signals have unit norm inside a solve, so most are multiples of the float type's ε, or
//! of the *noise*: ε·(‖Aᵀy‖∞ + ‖x‖), the rounding error of one correlation. An atom's *gain* is one
//! plus the squared norm of its least-squares fit by the support. The error in its squared distance
//! from the support's span, its *pivot*, is about ε times that.

// What a lasso code must meet.

/// The most that an `f64` code violates the optimality conditions, as a fraction of ‖Aᵀy‖∞.
pub const ACCURACY_F64: f64 = 1e-8;
/// The same in `f32`: both are about √ε.
pub const ACCURACY_F32: f64 = 1e-4;
/// The largest duality gap in `f64`, as a fraction of the objective. At a small λ any close fit
/// meets the optimality conditions, and only the gap tells it from the solution.
pub const GAP_F64: f64 = 1e-8;
/// The same in `f32`. The gap is about noise ÷ λ, so a tighter one would send ordinary penalties to
/// `f64`.
pub const GAP_F32: f64 = 1e-3;
/// A violation of up to this much noise is rounding: a sum's error is a few times its terms'.
pub const EXACT: f64 = 8.0;
/// An atom is known to this many ε, so a dual point is feasible if it is so for an atom that near.
pub const ATOM_ROUNDING: f64 = 2.0;
/// Coordinate descent never lands on the solution, so it aims at this share of the accuracy, which
/// leaves room for the error in the coefficients to be larger than that in the correlations. No
/// coefficient above it is taken for a rounding error.
pub const CLOSE: f64 = 0.1;
/// The error of ‖Ad‖² in descent's `f32` model, as a share of ‖d‖², after millions of updates.
pub const MODEL_ERROR: f64 = 1e-2;
/// An `f32` solve that is done again in `f64` takes λ to be at least this many of `f32`'s ε. Below
/// that it would fit the errors with which the atoms were rounded.
pub const LEAST_NARROW_PENALTY: f64 = 4.0;
/// Routes that solve at one λ take this share of the accuracy for zero. An exact fit's residual is some
/// tens of times λ, and so is then within the accuracy too.
pub const FLOOR: f64 = 0.01;

// The homotopy.

/// A violation of more noise than this is repaired. It is below [`EXACT`], so that a code near that
/// line does not wait on it.
pub const REPAIR: f64 = 4.0;
/// A support that drifts from its bounds by more noise than this has a worn factor.
pub const REFACTOR_DRIFT: f64 = 64.0;
/// So has one whose last removal magnified ε to more than this.
pub const REFACTOR_REMOVAL: f64 = 1e-2;
/// An atom joins only if it would end more noise than this over its bound, which lets twins rest.
pub const JOIN: f64 = 2.0;
/// Below this much noise, no check can tell λ from zero.
pub const LEAST_PENALTY: f64 = 16.0;
/// To break ties, bounds start up to this share of the accuracy apart.
pub const JITTER: f64 = 0.1;
/// A round makes progress if λ falls to this share of its lowest value,
pub const PENALTY_PROGRESS: f64 = 1.0 - 1e-6;
/// or the violation to this share of its lowest at that λ.
pub const VIOLATION_PROGRESS: f64 = 0.9;
/// The error of a residual's norm, in units of ε plus noise.
pub const RESIDUAL_ROUNDING: f64 = 2.0;
/// The relative error of an ℓ1 norm, in ε.
pub const L1_ROUNDING: f64 = 16.0;
/// The homotopy lands within this many such errors of a bound.
pub const BOUND_MARGIN: f64 = 4.0;
/// A squared residual from the Gram matrix has lost four digits when it is this share of its terms.
pub const GRAM_RESIDUAL_CANCELS: f64 = 1e-4;

// The lasso in lanes.

/// A support whose inverse Gram matrix has an entry above this loses over half of `f64`'s digits,
/// which one correction does not win back. It is left to the general solver.
pub const LANE_GAIN: f64 = 1e8;
/// A fit with a residual under this may be exact but for the rounding of `f32` data.
pub const CLOSE_FIT: f64 = 1e-4;
/// The error that pivots leave in the correlations of such a fit, on ordinary atoms.
pub const LANE_ROUNDING: f64 = 1e-13;

// Pivots.

/// A pivot's rounding error, in ε times the gain.
pub const PIVOT_ROUNDING: f64 = 4.0;
/// An atom whose pivot is within this many such errors may lie in the support's span.
pub const DEPENDENT: f64 = 16.0;
/// FMP's explicit inverse needs pivots of this many ε times the gain.
pub const INVERSE_PIVOT: f64 = 32.0;

// The greedy solvers.

/// A correlation's rounding error, in noise times the root of the gain.
pub const CORRELATION_ROUNDING: f64 = 2.0;
/// OMP estimates each gain, and works it out only if one this many times as large would matter.
pub const GAIN_MARGIN: f64 = 256.0;
/// OMP corrects a fit against the atoms while it may be off by more than this many ε.
pub const REFINE: f64 = 1e3;
/// Such corrections have converged once one is more than this share of the last.
pub const REFINE_CONTRACTION: f64 = 0.5;
/// A few atoms whose Gram matrix has a determinant above this lose under three digits in a fit,
pub const EASY_DETERMINANT: f64 = 1e-2;
/// and correlations above this are far from rounding in either type. Such a code needs no safeguard.
pub const EASY_CORRELATION: f64 = 1e-3;
/// OMP's `f32` screen doubts its own figures by this many ε,
pub const SCREEN_ROUNDING: f64 = 8.0;
/// plus this many times the largest error that it has been shown.
pub const SCREEN_MARGIN: f64 = 8.0;
/// The error of FMP's squared residual from the Gram matrix, in ε·(1 + ‖x‖²), with room for supports
/// of thousands.
pub const ENERGY_ROUNDING: f64 = 4096.0;

// Sparse atoms.

/// Centring that leaves less than this share of an atom's square is done outright, since doing it in
/// each product would lose more than a digit.
pub const CENTRING_CANCELS: f64 = 1.0 / 16.0;
/// What centring leaves of a constant atom, in ε.
pub const CENTRING_ROUNDING: f64 = 8.0;

// Several signals, and blocks.

/// Simultaneous OMP takes an atom to lie in the support's span if its pivot is at most this many ε.
pub const SOMP_DEPENDENT: f64 = 64.0;
/// It renews its atoms' energies once the chosen one's is off by this share, and drops atoms whose
/// rounded coefficients leave this much more residual than they should.
pub const SOMP_DRIFT: f64 = 0.01;
/// The Hessian of a code's blocks can be singular, so its diagonal grows by this share, which is above
/// the rounding error of thousands of terms.
pub const NEWTON_DAMPING: f64 = 1e-12;

// Matrix-free atoms.

/// The two sides of the dot test may differ by this share: an operator may work in `f32` within, or
/// interpolate, as a non-uniform FFT does.
pub const ADJOINT: f64 = 1e-4;
