use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::Vec3;
use half::slice::HalfFloatSliceExt;
use ndarray::{Array2, ArrayD, Axis, IxDyn, ShapeBuilder};
use npyz::npz::{array_name_from_file_name, file_name_from_array_name};
use npyz::{DType, Endianness, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use crate::arrays::ArrayError;
use crate::arrays::ArrayErrorKind::{self, Damaged, LfsPointer, Missing, Open, Shape, Values};

const ALL_ROWS: Range<usize> = 0..usize::MAX;

/// An element type that arrays can be read as, whatever their NumPy dtype.
pub trait Number: Copy + Default {
    /// The name for such numbers in an error message.
    const KIND: &'static str;
    fn convert(value: f64) -> Option<Self>;
}

impl Number for f32 {
    const KIND: &'static str = "numbers";
    fn convert(value: f64) -> Option<Self> {
        Some(value as f32)
    }
}

impl Number for f64 {
    const KIND: &'static str = "numbers";
    fn convert(value: f64) -> Option<Self> {
        Some(value)
    }
}

impl Number for u32 {
    const KIND: &'static str = "non-negative integers";
    fn convert(value: f64) -> Option<Self> {
        (f64::from(value as u32) == value).then_some(value as u32)
    }
}

/// Reads a `.npy` file. In `shape`, `None` stands for any size.
pub fn read_npy<T: Number>(path: &Path, shape: &[Option<usize>]) -> Result<ArrayD<T>, ArrayError> {
    with_npy(path, |file| convert(file, "the array", shape))
}

pub(crate) fn with_npy<T>(
    path: &Path,
    read: impl FnOnce(NpyFile<&mut dyn Read>) -> Result<T, ArrayErrorKind>,
) -> Result<T, ArrayError> {
    let open = || {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(Open)?);
        read(NpyFile::new(&mut file as &mut dyn Read).map_err(damaged)?)
    };
    open().map_err(|kind| ArrayError { path: path.into(), kind })
}

/// An open `.npz` file. Arrays come back in row-major order, and nothing pickled is ever read.
pub struct NpzReader {
    path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
}

impl NpzReader {
    pub fn open(path: &Path) -> Result<Self, ArrayError> {
        let file = File::open(path).map_err(Open);
        let archive = file.and_then(|file| ZipArchive::new(BufReader::new(file)).map_err(damaged));
        let true_cause = |kind| if crate::is_lfs_pointer(path) { LfsPointer } else { kind };
        let archive =
            archive.map_err(|kind| ArrayError { path: path.into(), kind: true_cause(kind) })?;
        Ok(Self { path: path.into(), archive })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.archive.file_names().filter_map(array_name_from_file_name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|array| array == name)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn shape(&mut self, name: &str) -> Result<Vec<usize>, ArrayError> {
        self.with_array(name, |file| Ok(header_shape(&file)))
    }

    /// Reads fixed-width strings, stored as either bytes or Unicode.
    pub fn texts(&mut self, name: &str) -> Result<Vec<String>, ArrayError> {
        self.with_array(name, |file| {
            let is_valid_width =
                file.dtype().num_bytes().is_some_and(|bytes| (1..=4096).contains(&bytes));
            let texts = file.data::<String>().ok().filter(|_| is_valid_width);
            let error = Values { name: name.into(), wanted: "names" };
            texts.ok_or(error)?.map(|text| text.map_err(damaged)).collect()
        })
    }

    /// Returns an array's shape, checked against `shape` without reading its values.
    pub fn sizes(&mut self, name: &str, shape: &[Option<usize>]) -> Result<Vec<usize>, ArrayError> {
        self.with_array(name, |file| check_shape(&file, name, shape))
    }

    /// In `shape`, `None` stands for any size.
    pub fn array<T: Number>(
        &mut self,
        name: &str,
        shape: &[Option<usize>],
    ) -> Result<ArrayD<T>, ArrayError> {
        self.with_array(name, |file| convert(file, name, shape))
    }

    pub fn flat<T: Number>(
        &mut self,
        name: &str,
        shape: &[Option<usize>],
    ) -> Result<Vec<T>, ArrayError> {
        Ok(self.array(name, shape)?.into_raw_vec_and_offset().0)
    }

    pub fn list<T: Number>(&mut self, name: &str) -> Result<Vec<T>, ArrayError> {
        self.flat(name, &[None])
    }

    pub fn matrix(&mut self, name: &str) -> Result<Array2<f32>, ArrayError> {
        Ok(self.array(name, &[None, None])?.into_dimensionality().expect("the shape was checked"))
    }

    pub fn triples<T: Number>(&mut self, name: &str) -> Result<Vec<[T; 3]>, ArrayError> {
        Ok(self.flat(name, &[None, Some(3)])?.as_chunks().0.to_vec())
    }

    pub fn points(&mut self, name: &str) -> Result<Vec<Vec3>, ArrayError> {
        Ok(self.triples(name)?.into_iter().map(Vec3::from_array).collect())
    }

    /// Reads an array of shape `[sets, points, 3]`.
    pub fn point_sets(&mut self, name: &str) -> Result<Vec<Vec<Vec3>>, ArrayError> {
        self.point_sets_in(name, ALL_ROWS)
    }

    /// Decodes only those of the sets that are within `rows`.
    pub fn point_sets_in(
        &mut self,
        name: &str,
        rows: Range<usize>,
    ) -> Result<Vec<Vec<Vec3>>, ArrayError> {
        let shape = [None, None, Some(3)];
        let array =
            self.with_array(name, |file| convert_rows::<f32, _>(file, name, &shape, rows))?;
        let set = |set: ndarray::ArrayViewD<f32>| {
            let values = set.to_slice().expect("arrays are row-major");
            values.chunks_exact(3).map(Vec3::from_slice).collect()
        };
        Ok(array.outer_iter().map(set).collect())
    }

    pub(crate) fn with_array<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(NpyFile<&mut dyn Read>) -> Result<T, ArrayErrorKind>,
    ) -> Result<T, ArrayError> {
        let result = if self.has(name) {
            let entry = self.archive.by_name(&file_name_from_array_name(name));
            entry.map_err(damaged).and_then(|entry| {
                let mut entry = BufReader::with_capacity(1 << 16, entry);
                read(NpyFile::new(&mut entry as &mut dyn Read).map_err(damaged)?)
            })
        } else {
            let mut found: Vec<String> = self.names().map(String::from).collect();
            found.sort();
            Err(Missing { name: name.into(), found })
        };
        result.map_err(|kind| ArrayError { path: self.path.clone(), kind })
    }
}

pub(crate) fn damaged(error: impl ToString) -> ArrayErrorKind {
    Damaged(error.to_string().lines().next().unwrap_or_default().into())
}

pub(crate) fn header_shape<R: Read>(file: &NpyFile<R>) -> Vec<usize> {
    file.shape().iter().map(|&size| size as usize).collect()
}

/// Reads to the end, because a zip entry's checksum is only verified there.
pub(crate) fn verify_checksum(mut reader: impl Read) -> Result<(), ArrayErrorKind> {
    std::io::copy(&mut reader, &mut std::io::sink()).map(drop).map_err(damaged)
}

fn check_shape<R: Read>(
    file: &NpyFile<R>,
    name: &str,
    shape: &[Option<usize>],
) -> Result<Vec<usize>, ArrayErrorKind> {
    let found = header_shape(file);
    let fits = |(&found, wanted): (&usize, &Option<usize>)| wanted.is_none_or(|size| size == found);
    if found.len() == shape.len() && found.iter().zip(shape).all(fits) {
        return Ok(found);
    }
    let sizes: Vec<String> =
        shape.iter().map(|size| size.map_or("any".into(), |size| size.to_string())).collect();
    Err(Shape { name: name.into(), found, wanted: format!("[{}]", sizes.join(", ")) })
}

pub(crate) fn convert<T: Number, R: Read>(
    file: NpyFile<R>,
    name: &str,
    shape: &[Option<usize>],
) -> Result<ArrayD<T>, ArrayErrorKind> {
    convert_rows(file, name, shape, ALL_ROWS)
}

fn convert_rows<T: Number, R: Read>(
    file: NpyFile<R>,
    name: &str,
    shape: &[Option<usize>],
    rows: Range<usize>,
) -> Result<ArrayD<T>, ArrayErrorKind> {
    let mut sizes = check_shape(&file, name, shape)?;
    let is_fortran = file.order() == Order::Fortran;
    let all_rows = sizes.first().copied().unwrap_or(1);
    let rows = rows.start.min(all_rows)..rows.end.min(all_rows);
    let (is_part, mut wanted) = (rows.len() < all_rows, 0..file.len());
    // In Fortran order, a row's values are spread over the whole file.
    if is_part && !is_fortran {
        let per_row = file.len() / all_rows as u64;
        (wanted, sizes[0]) = (rows.start as u64 * per_row..rows.end as u64 * per_row, rows.len());
    }
    let wrong_values = || Values { name: name.into(), wanted: T::KIND };
    let DType::Plain(dtype) = file.dtype() else { return Err(wrong_values()) };
    let is_little = dtype.endianness() == Endianness::Little;
    let values = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Float, 2) if is_little => read_floats(file, wanted, |halves: &[[u8; 2]]| {
            Vec::from_iter(halves.iter().map(|&bytes| half::f16::from_le_bytes(bytes))).to_f32_vec()
        }),
        (TypeChar::Float, 2) => read_values(file, wanted, half::f16::to_f64),
        (TypeChar::Float, 4) if is_little => read_floats(file, wanted, |floats: &[[u8; 4]]| {
            floats.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
        }),
        (TypeChar::Float, 4) => read_values(file, wanted, <f32 as Into<f64>>::into),
        (TypeChar::Float, 8) => read_values(file, wanted, |value: f64| value),
        (TypeChar::Int, 1) => read_values(file, wanted, <i8 as Into<f64>>::into),
        (TypeChar::Int, 2) => read_values(file, wanted, <i16 as Into<f64>>::into),
        (TypeChar::Int, 4) => read_values(file, wanted, <i32 as Into<f64>>::into),
        (TypeChar::Int, 8) => read_values(file, wanted, |value: i64| value as f64),
        (TypeChar::Uint, 1) => read_values(file, wanted, <u8 as Into<f64>>::into),
        (TypeChar::Uint, 2) => read_values(file, wanted, <u16 as Into<f64>>::into),
        (TypeChar::Uint, 4) => read_values(file, wanted, <u32 as Into<f64>>::into),
        (TypeChar::Uint, 8) => read_values(file, wanted, |value: u64| value as f64),
        _ => Ok(None),
    }?
    .ok_or_else(wrong_values)?;
    let mut array =
        ArrayD::from_shape_vec(IxDyn(&sizes).set_f(is_fortran), values).map_err(damaged)?;
    if is_part && is_fortran {
        array.slice_axis_inplace(Axis(0), rows.into());
    }
    Ok(if is_fortran { array.as_standard_layout().into_owned() } else { array })
}

fn skip_values<R: Read>(file: NpyFile<R>, count: u64) -> Result<R, ArrayErrorKind> {
    let bytes = count.saturating_mul(file.dtype().num_bytes().unwrap_or(0) as u64);
    let mut skipped = file.into_inner().take(bytes);
    std::io::copy(&mut skipped, &mut std::io::sink()).map_err(damaged)?;
    Ok(skipped.into_inner())
}

/// Returns `None` if a value does not fit `T`. The initial capacity is capped, because a damaged
/// header may overstate the size.
fn read_values<S: npyz::Deserialize, T: Number>(
    file: NpyFile<impl Read>,
    wanted: Range<u64>,
    widen: impl Fn(S) -> f64,
) -> Result<Option<Vec<T>>, ArrayErrorKind> {
    let (count, header) = (wanted.end - wanted.start, file.header().clone());
    let mut reader = skip_values(file, wanted.start)?;
    let mut values = Vec::with_capacity(count.min(1 << 24) as usize);
    let stored = NpyFile::with_header(header, &mut reader).data::<S>().map_err(damaged)?;
    for value in stored.take(count as usize) {
        let Some(value) = T::convert(widen(value.map_err(damaged)?)) else { return Ok(None) };
        values.push(value);
    }
    verify_checksum(reader)?;
    Ok(Some(values))
}

/// A faster [`read_values`] for the floats of `BYTES` bytes that large track and cache files hold.
fn read_floats<T: Number, const BYTES: usize>(
    file: NpyFile<impl Read>,
    wanted: Range<u64>,
    decode: impl Fn(&[[u8; BYTES]]) -> Vec<f32>,
) -> Result<Option<Vec<T>>, ArrayErrorKind> {
    let (count, mut reader) = (wanted.end - wanted.start, skip_values(file, wanted.start)?);
    let (mut values, mut block) =
        (Vec::with_capacity(count.min(1 << 24) as usize), vec![0; 1 << 16]);
    let mut all_valid = true;
    while (values.len() as u64) < count {
        let bytes =
            BYTES * (count - values.len() as u64).min((block.len() / BYTES) as u64) as usize;
        reader.read_exact(&mut block[..bytes]).map_err(damaged)?;
        values.extend(decode(block[..bytes].as_chunks().0).into_iter().map(|value| {
            let value = T::convert(value.into());
            all_valid &= value.is_some();
            value.unwrap_or_default()
        }));
    }
    verify_checksum(reader)?;
    Ok(all_valid.then_some(values))
}
