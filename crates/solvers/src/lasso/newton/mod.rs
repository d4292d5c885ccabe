//! Newton's method, for what neither the homotopy nor descent can finish at a fair price.

pub(super) mod dual;
pub(super) mod primal;
