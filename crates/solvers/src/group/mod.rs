//! Solvers that choose coefficients in groups: one atom's for several signals, or several atoms'
//! for one signal.

mod acceleration;
mod block;
mod descent;
mod lasso;
mod somp;

pub use lasso::GroupLasso;
pub use somp::Somp;
