//! Vectors and matrices laid out for the kernels: aligned to cache lines, and padded with zeros to
//! whole lines. Neither gives memory back, so a warm one never allocates.

use std::ops::{Deref, DerefMut};

use faer::{MatMut, MatRef};

use crate::Real;

const LINE_BYTES: usize = 64;

const fn line<T>() -> usize {
    LINE_BYTES / size_of::<T>()
}

/// `len`, rounded down to whole cache lines.
pub(crate) const fn whole_lines<T>(len: usize) -> usize {
    len - len % line::<T>()
}

/// `len`, rounded up to whole cache lines.
pub(crate) const fn padded<T>(len: usize) -> usize {
    len.next_multiple_of(line::<T>())
}

/// out\[i\] ← column\[rows\[i\]\].
pub(crate) fn gather<T: Real>(out: &mut [T], column: &[T], rows: &[usize]) {
    for (out, &row) in out.iter_mut().zip(rows) {
        *out = column[row];
    }
}

/// The columns of a block of [`Columns`].
pub(crate) fn column_slices<T>(block: MatMut<'_, T>) -> impl Iterator<Item = &mut [T]> {
    let columns = block.col_iter_mut().map(|column| column.try_as_col_major_mut());
    columns.map(|column| column.expect("the block is column-major").as_slice_mut())
}

/// Linux maps new memory 4 KiB at a time unless it is asked otherwise, and those page faults take
/// several times as long as filling a large matrix does. NumPy gives the same advice.
pub fn ask_for_huge_pages<T>(data: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = data.as_mut_ptr().cast::<u8>();
        let skip = start.align_offset(HUGE_PAGE);
        let len = (data.capacity() * size_of::<T>()).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: the range lies within the allocation, and the advice changes no contents.
            #[expect(unsafe_code)]
            unsafe {
                libc::madvise(start.add(skip).cast(), len, libc::MADV_HUGEPAGE);
            }
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = data;
}

/// A growable vector. It derefs to its entries, without the padding.
#[derive(Debug, Default)]
pub(crate) struct Vector<T> {
    /// Filler up to the first line boundary, the entries, then the padding.
    data: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Real> Vector<T> {
    pub fn zeros(len: usize) -> Self {
        let mut vector = Self::default();
        vector.resize(len);
        vector
    }

    pub fn from_slice(values: &[T]) -> Self {
        let mut vector = Self::default();
        vector.reserve(values.len());
        vector.data.extend_from_slice(values);
        vector.data.resize(vector.start + padded::<T>(values.len()), T::ZERO);
        vector.len = values.len();
        vector
    }

    /// Zeros that the system supplies as they are first touched, or `None` if it has no room.
    fn try_zeros(len: usize) -> Option<Self> {
        let total = len.checked_add(2 * line::<T>())?;
        let mut data = bytemuck::allocation::try_zeroed_vec::<T>(total).ok()?;
        ask_for_huge_pages(&mut data);
        let start = data.as_ptr().align_offset(LINE_BYTES);
        data.truncate(start + padded::<T>(len));
        Some(Self { data, start, len })
    }

    pub fn padded(&self) -> &[T] {
        &self.data[self.start..]
    }

    /// The caller leaves the padding zero.
    pub fn padded_mut(&mut self) -> &mut [T] {
        &mut self.data[self.start..]
    }

    /// Makes room for `len` entries in all.
    #[inline]
    pub fn reserve(&mut self, len: usize) {
        if self.start + padded::<T>(len) > self.data.capacity() {
            let capacity = padded::<T>(len.max(self.len + self.len / 2)) + line::<T>();
            self.move_to(Vec::with_capacity(capacity));
        }
    }

    #[cold]
    fn move_to(&mut self, mut data: Vec<T>) {
        ask_for_huge_pages(&mut data);
        let start = data.as_ptr().align_offset(LINE_BYTES);
        data.resize(start, T::ZERO);
        data.extend_from_slice(self.padded());
        (self.data, self.start) = (data, start);
    }

    /// New entries are zero.
    #[inline]
    pub fn resize(&mut self, len: usize) {
        if len == self.len {
            return;
        }
        self.reserve(len);
        self.data.resize(self.start + padded::<T>(len), T::ZERO);
        if len < self.len {
            self.data[self.start + len..].fill(T::ZERO);
        }
        self.len = len;
    }

    pub fn clear(&mut self) {
        self.resize(0);
    }

    /// Also renews the padding, which arithmetic on infinities may have spoilt.
    pub fn assign(&mut self, values: &[T]) {
        self.resize(values.len());
        let (entries, padding) = self.padded_mut().split_at_mut(values.len());
        entries.copy_from_slice(values);
        padding.fill(T::ZERO);
    }

    #[inline]
    pub fn collect(&mut self, values: impl ExactSizeIterator<Item = T>) {
        self.resize(values.len());
        for (entry, value) in self.iter_mut().zip(values) {
            *entry = value;
        }
    }

    pub fn gather(&mut self, source: &[T], places: &[usize]) {
        self.collect(places.iter().map(|&place| source[place]));
    }

    #[inline]
    pub fn push(&mut self, value: T) {
        self.resize(self.len + 1);
        self.data[self.start + self.len - 1] = value;
    }

    pub fn swap_remove(&mut self, index: usize) {
        let last = self.len - 1;
        self[index] = self[last];
        self.resize(last);
    }
}

impl<T: Real> Clone for Vector<T> {
    fn clone(&self) -> Self {
        Self::from_slice(self)
    }
}

impl<T> Deref for Vector<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.data[self.start..self.start + self.len]
    }
}

impl<T> DerefMut for Vector<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.data[self.start..self.start + self.len]
    }
}

/// Borrowed columns that start `stride` entries apart.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a, T> {
    pub entries: &'a [T],
    pub stride: usize,
}

/// A column-major matrix whose columns come and go.
#[derive(Clone, Debug, Default)]
pub(crate) struct Columns<T: Real> {
    data: Vector<T>,
    rows: usize,
    stride: usize,
    len: usize,
}

impl<T: Real> Columns<T> {
    /// Long columns are an odd number of lines apart, or a power-of-two length would put the same
    /// row of every column in one cache set.
    fn stride_for(rows: usize) -> usize {
        let lines = rows.div_ceil(line::<T>()).max(1);
        line::<T>() * if lines < 16 { lines } else { lines | 1 }
    }

    /// The bytes that one column of `rows` entries takes.
    pub fn column_bytes(rows: usize) -> usize {
        Self::stride_for(rows) * size_of::<T>()
    }

    pub fn zeros(rows: usize, len: usize) -> Self {
        let stride = Self::stride_for(rows);
        Self { data: Vector::zeros(stride * len), rows, stride, len }
    }

    pub fn try_zeros(rows: usize, len: usize) -> Option<Self> {
        let stride = Self::stride_for(rows);
        Some(Self { data: Vector::try_zeros(stride.checked_mul(len)?)?, rows, stride, len })
    }

    /// No columns and room for `capacity`, or `None` if the system has no room.
    pub fn try_with_capacity(rows: usize, capacity: usize) -> Option<Self> {
        let mut columns = Self::default();
        columns.reset(rows);
        let mut data = Vec::new();
        data.try_reserve_exact(columns.stride.checked_mul(capacity)? + line::<T>()).ok()?;
        columns.data.move_to(data);
        Some(columns)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Drops every column, and sets the length of those to come.
    pub fn reset(&mut self, rows: usize) {
        self.data.clear();
        (self.rows, self.stride, self.len) = (rows, Self::stride_for(rows), 0);
    }

    /// Makes room for any matrix of up to `rows` × `len`.
    pub fn reserve(&mut self, rows: usize, len: usize) {
        self.data.reserve(Self::stride_for(rows) * len);
    }

    /// New columns are zero.
    pub fn resize(&mut self, len: usize) {
        self.data.resize(len * self.stride);
        self.len = len;
    }

    /// Lengthens every column with zeros.
    pub fn grow_rows(&mut self, rows: usize) {
        let (old, new) = (self.stride, Self::stride_for(rows));
        self.rows = rows;
        if new > old {
            self.data.resize(self.len * new);
            for j in (0..self.len).rev() {
                self.data.copy_within(j * old..(j + 1) * old, j * new);
                self.data[j * new + old..(j + 1) * new].fill(T::ZERO);
            }
            self.stride = new;
        }
    }

    /// Appends a column of zeros, and returns it without its padding.
    pub fn push(&mut self) -> &mut [T] {
        self.resize(self.len + 1);
        &mut self.data[(self.len - 1) * self.stride..][..self.rows]
    }

    /// Appends a column, without zeroing it first.
    pub fn push_slice(&mut self, column: &[T]) {
        self.len += 1;
        self.data.reserve(self.len * self.stride);
        let Vector { data, start, len } = &mut self.data;
        *len = self.len * self.stride;
        data.extend_from_slice(column);
        data.resize(*start + *len, T::ZERO);
    }

    /// Appends the columns of a matrix whose rows lie together, a cache line of each at a time.
    pub fn push_by_rows(&mut self, source: MatRef<T>) {
        let first = self.len;
        self.resize(first + source.ncols());
        for top in (0..self.rows).step_by(line::<T>()) {
            let band = source.subrows(top, line::<T>().min(self.rows - top));
            for (column, source) in self.iter_mut().skip(first).zip(band.col_iter()) {
                column[top..].iter_mut().zip(source.iter()).for_each(|(to, &from)| *to = from);
            }
        }
    }

    pub fn copy_column(&mut self, from: usize, to: usize) {
        self.data.copy_within(from * self.stride..(from + 1) * self.stride, to * self.stride);
    }

    /// Moves the last column to `index`.
    pub fn swap_remove(&mut self, index: usize) {
        let last = self.len - 1;
        self.copy_column(last, index);
        self.resize(last);
    }

    /// Moves the last row to `index`.
    pub fn swap_remove_row(&mut self, index: usize) {
        let last = self.rows - 1;
        for column in self.data.chunks_exact_mut(self.stride) {
            column[index] = column[last];
            column[last] = T::ZERO;
        }
        self.rows = last;
    }

    /// Column `index`, with its padding.
    #[inline(always)]
    pub fn column(&self, index: usize) -> &[T] {
        &self.data.padded()[index * self.stride..][..padded::<T>(self.rows)]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, index: usize) -> &mut [T] {
        &mut self.data.padded_mut()[index * self.stride..][..padded::<T>(self.rows)]
    }

    pub fn row(&self, index: usize) -> impl ExactSizeIterator<Item = T> {
        let Strided { entries, stride } = self.strided();
        (0..self.len).map(move |j| entries[j * stride + index])
    }

    /// The columns, with their padding.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        self.data.chunks_exact_mut(self.stride)
    }

    #[inline(always)]
    pub fn strided(&self) -> Strided<'_, T> {
        Strided { entries: self.data.padded(), stride: self.stride }
    }

    #[inline(always)]
    pub fn entries_mut(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// The columns before `index`, and that column with its padding.
    pub fn split_at_mut(&mut self, index: usize) -> (Strided<'_, T>, &mut [T]) {
        let (entries, rest) = self.data.split_at_mut(index * self.stride);
        (Strided { entries, stride: self.stride }, &mut rest[..padded::<T>(self.rows)])
    }

    pub fn as_mat(&self) -> MatRef<'_, T> {
        MatRef::from_column_major_slice_with_stride(&self.data, self.rows, self.len, self.stride)
    }

    pub fn as_mat_mut(&mut self) -> MatMut<'_, T> {
        let Self { data, rows, stride, len } = self;
        MatMut::from_column_major_slice_with_stride_mut(data, *rows, *len, *stride)
    }
}
