//! Fast, exact sparse solvers: lasso homotopy, OMP and FMP.
