//! The ℓ2,1 lasso: Malioutov, Çetin and Willsky, "A Sparse Signal Reconstruction Perspective for Source
//! Localization With Sensor Arrays", IEEE Trans. Signal Process. 53, 2005. It is the lasso on repeated
//! atoms, with an atom's coefficients in all the signals as a block.

use std::iter::repeat_n;
use std::sync::Arc;

use faer::MatRef;

use super::Homotopy;
use super::blocks::Blocks;
use super::group::check_positive;
use crate::atoms::{Derived, Operator, Repeated, UnitAtoms};
use crate::driver::{self, Rounds};
use crate::error::check_length;
use crate::{Code, Dictionary, Error, Gram, Options, Real, Result, Workspace};

/// The minimiser of ½‖Y − AX‖² + λ·Σ wⱼ‖row j of X‖₂, which gives several signals one support.
///
/// It takes the goal, the positive weights and the tolerance of a [`Homotopy`], whose residual is here
/// the Frobenius norm. Its accuracy is the [`GroupLasso`](crate::GroupLasso)'s.
///
/// ```
/// use sparsid_solvers::faer::{Mat, mat};
/// use sparsid_solvers::{Dictionary, Homotopy, JointLasso, Options};
///
/// let dictionary = Dictionary::<f64>::new(Mat::identity(2, 2).as_ref())?;
/// let signals = mat![[3.0, 4.0], [2.0, 0.0]];
/// let solver = JointLasso(Homotopy::penalty(2.5));
/// let codes = solver.solve(&dictionary, signals.as_ref(), &Options::default())?;
/// assert!(codes.iter().all(|code| code.support == [0]));
/// assert!((codes[1].values[0] - 2.0).abs() < 1e-9);
/// # Ok::<(), sparsid_solvers::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct JointLasso(pub Homotopy);

impl JointLasso {
    /// Codes the columns of `signals`. Their number times that of the atoms is at most
    /// [`Dictionary::MAX_ATOMS`].
    pub fn solve<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        options: &Options,
    ) -> Result<Vec<Code<T>>> {
        options.check_plain()?;
        let count = signals.ncols();
        self.as_lasso(&dictionary.operator_for(options), signals, |solver, operator, signal| {
            let mut workspace = Workspace::new();
            let all = driver::solve_in(solver, operator, signal, &mut workspace)?.clone();
            let iterate = &mut workspace.iterate;
            iterate.update_residual(operator);
            let mut codes =
                Vec::from_iter(iterate.residual.chunks(signal.len() / count).map(|rows| {
                    let residual_norm = iterate.scale * operator.simd().long_dot(rows, rows).sqrt();
                    Code { support: Vec::new(), values: Vec::new(), residual_norm, ..all }
                }));
            for (atom, value) in all.iter() {
                codes[atom % count].support.push(atom / count);
                codes[atom % count].values.push(value);
            }
            Ok(codes)
        })
    }

    /// As [`Homotopy::duality_gap`], for the `codes` of all the signals.
    pub fn duality_gap<T: Real>(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        codes: &[Code<T>],
    ) -> Result<f64> {
        check_length("codes", signals.ncols(), codes.len())?;
        let mut all = Code::default();
        for (signal, code) in codes.iter().enumerate() {
            code.check("codes", dictionary.len())?;
            all.support.extend(code.support.iter().map(|atom| atom * codes.len() + signal));
            all.values.extend(&code.values);
            all.penalty = code.penalty;
        }
        let operator = dictionary.operator(&|| false);
        self.as_lasso(&operator, signals, |solver, operator, signal| {
            solver.gap_on(operator, signal, &all)
        })
    }

    /// Lends the same problem as one of blocks, on one long signal.
    fn as_lasso<T: Real, R: Default>(
        &self,
        operator: &Operator<T>,
        signals: MatRef<T>,
        work: impl FnOnce(&Homotopy, &Operator<T>, &[T]) -> Result<R>,
    ) -> Result<R> {
        self.0.check(operator)?;
        self.check()?;
        let count = signals.ncols();
        if count == 0 {
            return Ok(R::default());
        }
        check_length("signals", operator.rows(), signals.nrows())?;
        if let Some(index) = signals.col_iter().position(|signal| !signal.is_all_finite()) {
            return Err(Error::NotFinite { argument: "signals", index });
        }
        if operator.len().saturating_mul(count) > Dictionary::<T>::MAX_ATOMS {
            let expected = "so few that they have at most 16777216 coefficients in all";
            return Err(Error::Setting { argument: "signals", expected, found: count as f64 });
        }
        let (repeated, derived) =
            (Repeated::new(operator.atoms(), count), Derived::new(Gram::None));
        let mut signal = vec![T::ZERO; repeated.rows()];
        for (rows, given) in signal.chunks_mut(repeated.stride()).zip(signals.col_iter()) {
            rows.iter_mut().zip(given.iter()).for_each(|(to, &from)| *to = from);
        }
        let size = count * operator.parts();
        let operator = &operator.over(&repeated, &derived).complex(false);
        let weights = |each: &Arc<[f64]>| each.iter().flat_map(|&w| repeat_n(w, size)).collect();
        let solver = Homotopy {
            weights: self.0.weights.as_ref().map(weights),
            blocks: Some(Arc::new(Blocks::orthogonal(operator, size))),
            ..self.0.clone()
        };
        work(&solver, operator, &signal)
    }

    fn check(&self) -> Result<()> {
        let Homotopy { non_negative, ridge, max_atoms, weights, .. } = &self.0;
        let given = [
            ("non_negative", *non_negative),
            ("ridge", *ridge > 0.0),
            ("max_atoms", max_atoms.is_some()),
        ];
        if let Some(&(argument, _)) = given.iter().find(|setting| setting.1) {
            return Err(Error::Unsupported { argument });
        }
        weights.iter().flat_map(|each| each.iter()).try_for_each(|&w| check_positive("weights", w))
    }
}
