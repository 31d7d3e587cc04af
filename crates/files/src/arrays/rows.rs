//! Arrays too large to hold, read a row at a time; and numbers that lie outside a NumPy file.

use std::io::Read;
use std::path::Path;

use ndarray::ArrayD;
use npyz::{NpyFile, Order};

use crate::arrays::read::{convert, damaged, with_npy};
use crate::arrays::{ArrayError, Fault, NpzReader, Number};

/// A file in Fortran order has no rows to read one by one, so it is held whole.
const MAX_HELD_VALUES: u64 = 500_000_000;

/// The sizes of the array in a `.npy` file.
pub fn npy_shape(path: &Path) -> Result<Vec<usize>, ArrayError> {
    with_npy(path, |file| Ok(file.shape().iter().map(|&size| size as usize).collect()))
}

/// Gives `sink` the values under each first index of a `.npy` file, or of one array in an `.npz`.
pub fn each_row<E: From<ArrayError>>(
    path: &Path,
    name: Option<&str>,
    sink: impl FnMut(&[f32]) -> Result<(), E>,
) -> Result<(), E> {
    match name {
        Some(name) => NpzReader::open(path)?.with(name, |file| rows(file, name, sink))?,
        None => with_npy(path, |file| rows(file, "the array", sink))?,
    }
}

fn rows<E>(
    file: NpyFile<&mut dyn Read>,
    name: &str,
    mut sink: impl FnMut(&[f32]) -> Result<(), E>,
) -> Result<Result<(), E>, Fault> {
    let count = file.shape().first().copied().unwrap_or(1);
    let (length, kind) = (file.len() / count.max(1), file.dtype());
    if file.order() == Order::Fortran {
        if file.len() > MAX_HELD_VALUES {
            return Err(Fault::TooLargeByColumns);
        }
        let shape = vec![None; file.shape().len()];
        let all = convert::<f32, _>(file, name, &shape)?.into_raw_vec_and_offset().0;
        return Ok(all.chunks(length.max(1) as usize).try_for_each(sink));
    }
    let (mut reader, bytes) = (file.into_inner(), length * kind.num_bytes().unwrap_or(0) as u64);
    for _ in 0..count {
        let row = raw(&kind.descr(), false, &[length as usize], (&mut reader).take(bytes), name)?;
        if let Err(error) = sink(&row.into_raw_vec_and_offset().0) {
            return Ok(Err(error));
        }
    }
    // A zip entry's checksum is only compared once its end has been read.
    std::io::copy(&mut reader, &mut std::io::sink()).map_err(damaged)?;
    Ok(Ok(()))
}

/// Bare values of a NumPy type such as `<f8`.
pub fn from_bytes<T: Number>(
    kind: &str,
    by_columns: bool,
    shape: &[usize],
    bytes: &[u8],
) -> Option<ArrayD<T>> {
    shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size))?;
    raw(&format!("{kind:?}"), by_columns, shape, bytes, "").ok()
}

/// Puts a header before them, so that one reader knows all the types.
fn raw<T: Number>(
    quoted_kind: &str,
    by_columns: bool,
    shape: &[usize],
    bytes: impl Read,
    name: &str,
) -> Result<ArrayD<T>, Fault> {
    let order = if by_columns { "True" } else { "False" };
    let sizes = String::from_iter(shape.iter().map(|size| format!("{size},")));
    let text =
        format!("{{'descr': {quoted_kind}, 'fortran_order': {order}, 'shape': ({sizes})}}\n");
    let header = [b"\x93NUMPY\x02\x00", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()];
    let header = header.concat();
    convert(NpyFile::new(header.chain(bytes)).map_err(damaged)?, name, &vec![None; shape.len()])
}
