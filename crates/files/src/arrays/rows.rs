//! Reads large arrays one row at a time, and raw values that have no NumPy header.

use std::io::Read;
use std::path::Path;

use ndarray::ArrayD;
use npyz::{NpyFile, Order};

use crate::arrays::read::{convert, damaged, header_shape, verify_checksum, with_npy};
use crate::arrays::{ArrayError, ArrayErrorKind, NpzReader, Number};

/// An array in Fortran order has no contiguous rows, so it is loaded whole, up to this size.
const MAX_FORTRAN_VALUES: u64 = 500_000_000;

pub fn npy_shape(path: &Path) -> Result<Vec<usize>, ArrayError> {
    with_npy(path, |file| Ok(header_shape(&file)))
}

/// Calls `sink` with each slice along the first axis. `name` selects an array in an `.npz` file,
/// and is `None` for a `.npy` file.
pub fn for_each_row<E: From<ArrayError>>(
    path: &Path,
    name: Option<&str>,
    sink: impl FnMut(&[f32]) -> Result<(), E>,
) -> Result<(), E> {
    match name {
        Some(name) => NpzReader::open(path)?.with_array(name, |file| stream(file, name, sink))?,
        None => with_npy(path, |file| stream(file, "the array", sink))?,
    }
}

/// The outer error is from reading the file, and the inner one is from `sink`.
fn stream<E>(
    file: NpyFile<&mut dyn Read>,
    name: &str,
    mut sink: impl FnMut(&[f32]) -> Result<(), E>,
) -> Result<Result<(), E>, ArrayErrorKind> {
    let rows = file.shape().first().copied().unwrap_or(1);
    let (length, dtype) = (file.len() / rows.max(1), file.dtype());
    if file.order() == Order::Fortran {
        if file.len() > MAX_FORTRAN_VALUES {
            return Err(ArrayErrorKind::FortranTooLarge);
        }
        let shape = vec![None; file.shape().len()];
        let values = convert::<f32, _>(file, name, &shape)?.into_raw_vec_and_offset().0;
        return Ok(values.chunks(length.max(1) as usize).try_for_each(sink));
    }
    let (mut reader, bytes) = (file.into_inner(), length * dtype.num_bytes().unwrap_or(0) as u64);
    for _ in 0..rows {
        let row =
            parse_raw(&dtype.descr(), false, &[length as usize], (&mut reader).take(bytes), name)?;
        if let Err(error) = sink(&row.into_raw_vec_and_offset().0) {
            return Ok(Err(error));
        }
    }
    verify_checksum(reader).map(Ok)
}

/// Converts raw values of a NumPy type such as `<f8`.
pub fn from_bytes<T: Number>(
    dtype: &str,
    is_fortran: bool,
    shape: &[usize],
    bytes: &[u8],
) -> Option<ArrayD<T>> {
    shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size))?;
    parse_raw(&format!("{dtype:?}"), is_fortran, shape, bytes, "").ok()
}

/// Puts a `.npy` header before the bytes, so that [`convert`] handles every type.
fn parse_raw<T: Number>(
    quoted_dtype: &str,
    is_fortran: bool,
    shape: &[usize],
    bytes: impl Read,
    name: &str,
) -> Result<ArrayD<T>, ArrayErrorKind> {
    let order = if is_fortran { "True" } else { "False" };
    let sizes = String::from_iter(shape.iter().map(|size| format!("{size},")));
    let text =
        format!("{{'descr': {quoted_dtype}, 'fortran_order': {order}, 'shape': ({sizes})}}\n");
    let header = [b"\x93NUMPY\x02\x00", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()];
    let header = header.concat();
    convert(NpyFile::new(header.chain(bytes)).map_err(damaged)?, name, &vec![None; shape.len()])
}
