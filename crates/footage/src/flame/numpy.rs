//! Reads NumPy, chumpy and SciPy arrays from a pickle.

use std::borrow::Cow;

use alive_files::arrays::from_bytes;
use ndarray::{Array2, ArrayD};

use super::pickle::Pickle;

const MAX_SPARSE_CELLS: usize = 10_000_000;

impl Pickle<'_> {
    /// Reads a dense array, a chumpy array, or a compressed sparse column matrix.
    pub fn array(&self, id: usize) -> Option<ArrayD<f32>> {
        match (self.get(id, "x"), self.get(id, "indptr")) {
            (Some(wrapped), _) => self.dense(wrapped),
            (_, Some(_)) => self.sparse(id),
            _ => self.dense(id),
        }
    }

    fn dense(&self, id: usize) -> Option<ArrayD<f32>> {
        let (shape, dtype, is_fortran, data) = match self.call(id)? {
            (b"_frombuffer", &[data, dtype, shape, order], _) => {
                (shape, dtype, self.bytes(order)? == b"F", data)
            }
            (b"_reconstruct", _, Some(state)) => {
                let &[_, shape, dtype, is_fortran, data] = self.items(state)? else { return None };
                (shape, dtype, self.integer(is_fortran)? != 0, data)
            }
            _ => return None,
        };
        from_bytes(&self.dtype(dtype)?, is_fortran, &self.sizes(shape)?, &self.data(data)?)
    }

    /// Returns the NumPy type code, such as `<f8`.
    fn dtype(&self, id: usize) -> Option<String> {
        let (_, arguments, state) = self.call(id)?;
        let (order, code) = (*self.items(state?)?.get(1)?, *arguments.first()?);
        String::from_utf8([self.bytes(order)?, self.bytes(code)?].concat()).ok()
    }

    fn sizes(&self, id: usize) -> Option<Vec<usize>> {
        self.items(id)?.iter().map(|&size| self.integer(size)?.try_into().ok()).collect()
    }

    /// In protocol 2, Python 3 writes bytes as text with one character for each byte.
    fn data(&self, id: usize) -> Option<Cow<'_, [u8]>> {
        let Some((b"encode", &[text, _], _)) = self.call(id) else {
            return self.bytes(id).map(Cow::from);
        };
        std::str::from_utf8(self.bytes(text)?).ok()?.chars().map(|c| u8::try_from(c).ok()).collect()
    }

    fn sparse(&self, id: usize) -> Option<ArrayD<f32>> {
        let list = |key: &str| Some(self.dense(self.get(id, key)?)?.into_raw_vec_and_offset().0);
        let (values, rows, starts) = (list("data")?, list("indices")?, list("indptr")?);
        let [height, width] = self.sizes(self.get(id, "_shape")?)?[..] else { return None };
        let fits = height.checked_mul(width)? <= MAX_SPARSE_CELLS && starts.len() == width + 1;
        let mut matrix = (fits && starts.is_sorted()).then(|| Array2::zeros((height, width)))?;
        for (column, run) in starts.windows(2).enumerate() {
            for entry in run[0] as usize..run[1] as usize {
                *matrix.get_mut((*rows.get(entry)? as usize, column))? += values.get(entry)?;
            }
        }
        Some(matrix.into_dyn())
    }
}
