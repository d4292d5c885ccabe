//! Codes, gathered into the arrays that Python returns.

use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use sparsid_solvers::{Code, Stop};

use crate::arrays::Float;

/// Up to this many entries, counting each one's place is faster than sorting them.
const FEW: usize = 64;
/// The entries reserved for each row. Longer codes take so long to find that growing is free.
const USUAL: usize = 4;
/// The most rows reserved at once. A batch may be far longer than it is left to run.
const MOST_RESERVED: usize = 1 << 20;

/// The three arrays of a CSR matrix with sorted indices.
pub struct Rows<T> {
    data: Vec<T>,
    indices: Vec<i32>,
    ends: Vec<i64>,
    /// The atoms of the last row, and their places in ascending order of the atoms.
    atoms: Vec<i32>,
    order: Vec<usize>,
}

impl<T: Float> Rows<T> {
    pub fn with_capacity(rows: usize) -> Self {
        let mut ends = Vec::with_capacity(rows + 1);
        ends.push(0);
        Self {
            data: Vec::with_capacity(rows * USUAL),
            indices: Vec::with_capacity(rows * USUAL),
            ends,
            atoms: Vec::new(),
            order: Vec::new(),
        }
    }

    pub fn push(&mut self, support: &[usize], values: &[T]) {
        // A dictionary has at most 2²⁴ atoms.
        let atoms = support.iter().map(|&atom| atom as i32);
        self.ends.push((self.data.len() + values.len()) as i64);
        if support.is_sorted() {
            self.indices.extend(atoms);
            return self.data.extend_from_slice(values);
        }
        // The codes of a set share one support, so it is sorted once.
        if !atoms.clone().eq(self.atoms.iter().copied()) {
            self.atoms.clear();
            self.atoms.extend(atoms);
            self.order.clear();
            self.order.extend(0..support.len());
            if support.len() > FEW {
                self.order.sort_unstable_by_key(|&place| support[place]);
            } else {
                for (place, &atom) in self.atoms.iter().enumerate() {
                    let below: u32 = self.atoms.iter().map(|&a| u32::from(a < atom)).sum();
                    self.order[below as usize] = place;
                }
            }
        }
        self.indices.extend(self.order.iter().map(|&place| self.atoms[place]));
        self.data.extend(self.order.iter().map(|&place| values[place]));
    }

    /// `(data, indices, indptr)`. SciPy needs the last two in one integer type.
    pub fn into_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
        let fits = i32::try_from(self.data.len()).is_ok();
        let data = array(py, self.data);
        if fits {
            let ends = array(py, self.ends.iter().map(|&end| end as i32).collect());
            return (data, array(py, self.indices), ends).into_pyobject(py);
        }
        let indices = PyArray1::from_iter(py, self.indices.into_iter().map(i64::from));
        (data, indices, array(py, self.ends)).into_pyobject(py)
    }
}

/// The fields of `sparsid.Codes`.
pub struct Table<T> {
    rows: Rows<T>,
    residual_norms: Vec<T>,
    penalties: Vec<T>,
    steps: Vec<i64>,
    stops: Vec<Stop>,
}

impl<T: Float> Table<T> {
    pub fn with_capacity(codes: usize) -> Self {
        let codes = codes.min(MOST_RESERVED);
        Self {
            rows: Rows::with_capacity(codes),
            residual_norms: Vec::with_capacity(codes),
            penalties: Vec::with_capacity(codes),
            steps: Vec::with_capacity(codes),
            stops: Vec::with_capacity(codes),
        }
    }

    pub fn push(&mut self, code: &Code<T>) {
        self.rows.push(&code.support, &code.values);
        self.residual_norms.push(code.residual_norm);
        self.penalties.push(code.penalty);
        self.steps.push(code.steps as i64);
        self.stops.push(code.stop);
    }

    pub fn into_python(self, py: Python<'_>, atoms: usize) -> PyResult<Bound<'_, PyTuple>> {
        let mut stops = Vec::with_capacity(self.stops.len());
        for run in self.stops.chunk_by(PartialEq::eq) {
            let name = PyString::new(py, run[0].name()).into_any();
            stops.extend(run.iter().map(|_| name.clone().unbind()));
        }
        let stalled = self.stops.iter().filter(|&&stop| stop == Stop::Stalled).count();
        let fields = (
            self.rows.into_python(py)?,
            atoms,
            array(py, self.residual_norms),
            PyArray1::from_vec(py, stops),
            array(py, self.steps),
            array(py, self.penalties),
            stalled,
        );
        fields.into_pyobject(py)
    }
}

/// Handing a vector over takes a second Python object, which costs more than copying a short one.
fn array<T: Element>(py: Python<'_>, values: Vec<T>) -> Bound<'_, PyArray1<T>> {
    match values.len() {
        ..128 => PyArray1::from_slice(py, &values),
        _ => PyArray1::from_vec(py, values),
    }
}
