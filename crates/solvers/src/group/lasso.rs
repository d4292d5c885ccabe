//! The group lasso: Yuan and Lin, "Model selection and estimation in regression with grouped
//! variables", J. R. Statist. Soc. B 68, 2006. This file has its settings; `descent` solves it.

use std::any::Any;
use std::slice;
use std::sync::{Arc, OnceLock};

use faer::{ColRef, MatRef};

use super::descent::{Descent, Groups};
use crate::atoms::{Derived, Operator, to_unit_norm};
use crate::driver::batch;
use crate::error::check_length;
use crate::storage::Vector;
use crate::{Code, Dictionary, Error, Gram, Options, Real, Result, Solver, Stop, Workspace};

/// The minimiser of ½‖y − Ax‖² + λ·Σ w_g‖x_g‖₂, where x_g holds the coefficients of group g.
///
/// A code's duality gap is at most [`Real::ACCURACY`] of its objective, or its stop is `Stalled`.
/// Its `steps` are sweeps of block coordinate descent. The work is done in `f64`, so `f32` atoms are
/// copied once. It can start from a code.
///
/// ```
/// use sparsid_solvers::{Dictionary, GroupLasso, Solver, faer::Mat};
///
/// let dictionary = Dictionary::<f64>::new(Mat::identity(3, 3).as_ref())?;
/// let code = GroupLasso::new(2.5, [0, 0, 1]).solve(&dictionary, &[3.0, 4.0, 2.0])?;
/// // The first group's norm shrinks from 5 to 2.5, and the second's from 2 to nothing.
/// assert_eq!(code.support, [0, 1]);
/// assert!((code.values[1] - 2.0).abs() < 1e-9);
/// # Ok::<(), sparsid_solvers::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GroupLasso {
    lambda: f64,
    groups: Arc<[usize]>,
    weights: Option<Arc<[f64]>>,
}

impl GroupLasso {
    /// The most atoms in one group, whose Gram matrix is decomposed.
    pub const MAX_GROUP: usize = 4096;

    /// `groups` has a number for each atom. Atoms with the same number form a group.
    pub fn new(lambda: f64, groups: impl Into<Arc<[usize]>>) -> Self {
        Self { lambda, groups: groups.into(), weights: None }
    }

    /// Sets each group's positive weight w_g, in the order of their numbers. The default is 1; the
    /// root of the group's size is the other common choice.
    pub fn weights(self, weights: impl Into<Arc<[f64]>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    fn prepare(&self, op: &Operator<f64>) -> Result<Groups> {
        check_positive("penalty", self.lambda)?;
        check_length("groups", op.len(), self.groups.len())?;
        let mut atoms = Vec::from_iter(0..op.len());
        atoms.sort_by_key(|&atom| self.groups[atom]);
        let mut starts = vec![0];
        for group in atoms.chunk_by(|&a, &b| self.groups[a] == self.groups[b]) {
            if group.len() > Self::MAX_GROUP {
                let (expected, found) = ("of at most 4096 atoms each", group.len() as f64);
                return Err(Error::Setting { argument: "groups", expected, found });
            }
            starts.push(starts[starts.len() - 1] + group.len());
        }
        let count = starts.len() - 1;
        let weights = self.weights.as_ref().map_or(vec![1.0; count], |weights| weights.to_vec());
        check_length("weights", count, weights.len())?;
        weights.iter().try_for_each(|&weight| check_positive("weights", weight))?;
        let unit = op.largest_norm().max(f64::MIN_POSITIVE);
        let norms = atoms.iter().map(|&atom| op.norms()[atom] / unit).collect();
        let curvatures = (0..count).map(|_| OnceLock::new()).collect();
        Ok(Groups { atoms, starts, weights, unit, norms, curvatures })
    }

    fn solve_one<T: Real>(
        &self,
        (op, groups): (&Operator<f64>, &Groups),
        signal: ColRef<T>,
        warm: bool,
        code: &mut Code<T>,
    ) -> Result<()> {
        let mut unit_signal = Vector::default();
        unit_signal.collect(signal.iter().map(|&entry| entry.into()));
        let scale = to_unit_norm(op.simd(), unit_signal.padded_mut())
            .ok_or(Error::NotFinite { argument: "signals", index: 0 })?
            .max(f64::MIN_POSITIVE);
        let mut start = vec![0.0; op.len()];
        if warm {
            let given = code.to_dense(op.len());
            let scaled = |&atom: &usize| given[atom].into() * groups.unit / scale;
            start = groups.atoms.iter().map(scaled).collect();
        }
        let lambda = (self.lambda / scale / groups.unit).clamp(f64::MIN_POSITIVE, f64::MAX);
        let mut descent = Descent::new(op, groups, &unit_signal, start);
        let stop = descent.solve(lambda, T::ACCURACY)?;

        let values = descent.code.iter().map(|value| T::of(value * scale / groups.unit));
        let entries = groups.atoms.iter().copied().zip(values);
        (code.support, code.values) = entries.filter(|&(_, value)| value != T::ZERO).unzip();
        code.residual_norm = T::of(descent.squared_error().sqrt() * scale);
        (code.penalty, code.steps) = (T::of(self.lambda), descent.sweeps);
        code.stop =
            if code.values.iter().all(|value| value.is_finite()) { stop } else { Stop::Stalled };
        Ok(())
    }
}

impl<T: Real> Solver<T> for GroupLasso {
    fn solve_in<'w>(
        &self,
        dictionary: &Dictionary<T>,
        signal: &[T],
        workspace: &'w mut Workspace<T>,
    ) -> Result<&'w Code<T>> {
        let (signals, codes) = (ColRef::from_slice(signal).as_mat(), workspace.code_mut());
        let (options, spare) = (&Options::default(), &mut Workspace::new());
        self.solve_into(dictionary, signals, slice::from_mut(codes), options, spare)?;
        Ok(codes)
    }

    fn solve_into(
        &self,
        dictionary: &Dictionary<T>,
        signals: MatRef<T>,
        codes: &mut [Code<T>],
        options: &Options,
        workspace: &mut Workspace<T>,
    ) -> Result<()> {
        if options.mask.is_some() {
            return batch::one_by_one(self, dictionary, signals, codes, options, workspace);
        }
        let (given, derived) = (dictionary.operator(options.cancel), Derived::new(Gram::None));
        batch::check_batch(&given, signals, codes, options)?;
        let op = match (dictionary as &dyn Any).downcast_ref::<Dictionary<f64>>() {
            Some(wide) => wide.operator(options.cancel),
            None => given.over(given.widened(), &derived),
        };
        let groups = self.prepare(&op)?;
        batch::each_alone(signals, codes, options, workspace, &|_, signal, _, code| {
            self.solve_one((&op, &groups), signal, options.warm, code)
        })
    }
}

fn check_positive(argument: &'static str, found: f64) -> Result<()> {
    if found.is_finite() && found > 0.0 {
        return Ok(());
    }
    Err(Error::Setting { argument, expected: "finite and above 0", found })
}
