use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use glam::Vec3;
use half::f16;
use half::vec::HalfFloatVecExt;
use ndarray::Array2;
use npyz::{AutoSerialize, DType, WriteOptions, WriterBuilder};
use zip::write::FileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::arrays::fails_once::FailsOnce;
use crate::arrays::{ArrayError, ArrayErrorKind};

pub fn write_npy<T: AutoSerialize>(
    path: &Path,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> Result<(), ArrayError> {
    File::create(path)
        .and_then(|file| write_array(file, shape, values))
        .map_err(|error| write_error(path, error))
}

/// Writes an `.npz` file one array at a time. Sign-offs hash these files, so the same arrays must
/// always give the same bytes.
pub struct NpzWriter {
    path: PathBuf,
    zip: ZipWriter<FailsOnce>,
}

impl NpzWriter {
    pub fn create(path: &Path) -> Result<Self, ArrayError> {
        let file = File::create(path).map_err(|error| write_error(path, error))?;
        Ok(Self { path: path.into(), zip: ZipWriter::new(FailsOnce::new(file)) })
    }

    /// Streams `values` in row-major order. There must be as many as `shape` holds.
    pub fn array<T: AutoSerialize>(
        &mut self,
        name: &str,
        shape: &[usize],
        values: impl IntoIterator<Item = T>,
    ) -> Result<(), ArrayError> {
        self.write_entry(name, |zip| write_array(zip, shape, values))
    }

    pub fn list<T: AutoSerialize + Copy>(
        &mut self,
        name: &str,
        values: &[T],
    ) -> Result<(), ArrayError> {
        self.array(name, &[values.len()], values.iter().copied())
    }

    pub fn matrix(&mut self, name: &str, matrix: &Array2<f32>) -> Result<(), ArrayError> {
        self.array(name, matrix.shape(), matrix.iter().copied())
    }

    /// Keeps three digits of each value, in half the space, unless a value is too large for that.
    pub fn half_matrix(&mut self, name: &str, matrix: &Array2<f32>) -> Result<(), ArrayError> {
        let halves = Vec::<f16>::from_f32_slice(&Vec::from_iter(matrix.iter().copied()));
        match halves.iter().all(|value| value.is_finite()) {
            true => self.array(name, matrix.shape(), halves),
            false => self.matrix(name, matrix),
        }
    }

    pub fn triples<T: AutoSerialize + Copy>(
        &mut self,
        name: &str,
        triples: &[[T; 3]],
    ) -> Result<(), ArrayError> {
        self.array(name, &[triples.len(), 3], triples.iter().flatten().copied())
    }

    pub fn points(&mut self, name: &str, points: &[Vec3]) -> Result<(), ArrayError> {
        self.array(name, &[points.len(), 3], points.iter().flat_map(Vec3::to_array))
    }

    /// Writes an array of shape `[sets, points, 3]`. All sets must have the same length.
    pub fn point_sets(&mut self, name: &str, sets: &[Vec<Vec3>]) -> Result<(), ArrayError> {
        let shape = [sets.len(), sets.first().map_or(0, Vec::len), 3];
        self.array(name, &shape, sets.iter().flatten().flat_map(Vec3::to_array))
    }

    /// Writes fixed-width strings, which NumPy loads without pickle.
    pub fn texts(&mut self, name: &str, texts: &[&str]) -> Result<(), ArrayError> {
        let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
        self.write_entry(name, |zip| {
            let kind = DType::Plain(format!("<U{width}").parse().map_err(io::Error::other)?);
            let options = WriteOptions::<str>::new().dtype(kind).shape(&[texts.len() as u64]);
            let mut writer = options.writer(zip).begin_nd()?;
            texts.iter().try_for_each(|text| writer.push(text))?;
            writer.finish()
        })
    }

    pub fn finish(mut self) -> Result<(), ArrayError> {
        let result = self.zip.finish().map_err(io::Error::from).and_then(FailsOnce::finish);
        result.map_err(|error| write_error(&self.path, error))
    }

    fn write_entry(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut ZipWriter<FailsOnce>) -> io::Result<()>,
    ) -> Result<(), ArrayError> {
        let options = FileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::default())
            .large_file(true);
        let header = self.zip.start_file(npyz::npz::file_name_from_array_name(name), options);
        let result = header.map_err(io::Error::from).and_then(|()| write(&mut self.zip));
        result.map_err(|error| write_error(&self.path, error))
    }
}

fn write_array<T: AutoSerialize>(
    out: impl Write,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let mut buffer = BufWriter::with_capacity(1 << 16, out);
    let mut writer =
        WriteOptions::new().default_dtype().shape(&shape).writer(&mut buffer).begin_nd()?;
    writer.extend(values)?;
    writer.finish()?;
    buffer.flush()
}

fn write_error(path: &Path, error: io::Error) -> ArrayError {
    ArrayError { path: path.into(), kind: ArrayErrorKind::Write(error) }
}
