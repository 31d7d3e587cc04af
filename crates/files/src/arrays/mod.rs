//! Reads and writes NumPy's `.npy` and `.npz` files, and checks their shapes and types.

mod fails_once;
mod read;
mod rows;
mod write;

use std::path::PathBuf;

pub use read::{NpzReader, Number, read_npy};
pub use rows::{for_each_row, from_bytes, npy_shape};
pub use write::{NpzWriter, write_npy};

#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct ArrayError {
    pub path: PathBuf,
    pub kind: ArrayErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub enum ArrayErrorKind {
    #[error("cannot be opened ({0}). Check the path and its permissions")]
    Open(std::io::Error),
    #[error("cannot be written ({0}). Check the folder's permissions and the free disk space")]
    Write(std::io::Error),
    #[error("is cut short, damaged or not a NumPy file ({0}). Copy or export it again")]
    Damaged(String),
    #[error("{}", crate::LFS_POINTER)]
    LfsPointer,
    #[error("has no array named `{name}`, only {found:?}. Export it again with that array")]
    Missing { name: String, found: Vec<String> },
    #[error("`{name}` has the shape {found:?}, not {wanted}. Export it again in that shape")]
    Shape { name: String, found: Vec<usize>, wanted: String },
    #[error("`{name}` does not hold {wanted}. Export it again as a plain array of that type")]
    Values { name: String, wanted: &'static str },
    #[error("is in Fortran order, and over 2 GB. Save it again through `np.ascontiguousarray`")]
    FortranTooLarge,
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;

    /// Builds a version 1 `.npy` file from NumPy's description of the format, without npyz.
    fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header =
            format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
            .concat()
    }

    #[test]
    fn some_rows_read_like_the_same_rows_of_the_whole_in_any_type_and_order() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let floats = Vec::from_iter((0..24).flat_map(|n| (n as f32).to_le_bytes()));
        let doubles = Vec::from_iter((0..24).flat_map(|n| f64::from(n).to_le_bytes()));
        for (descr, fortran, data) in
            [("<f4", "False", &floats), ("<f8", "False", &doubles), ("<f4", "True", &floats)]
        {
            let mut archive = zip::ZipWriter::new(std::fs::File::create(file.path()).unwrap());
            archive.start_file("verts.npy", Default::default()).unwrap();
            std::io::Write::write_all(&mut archive, &npy(descr, fortran, "(4, 2, 3)", data))
                .unwrap();
            archive.finish().unwrap();
            let mut reader = NpzReader::open(file.path()).unwrap();
            let whole = reader.point_sets("verts").unwrap();
            for (rows, found) in [(1..3, 1..3), (3..9, 3..4), (7..9, 4..4)] {
                assert_eq!(reader.point_sets_in("verts", rows).unwrap(), whole[found]);
            }
        }
    }

    #[test]
    fn a_matrix_is_rounded_to_half_precision_only_if_it_fits() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (values, expected) in [([1.0001, 6e4], [1.0, 6e4]), ([1.0001, 7e4], [1.0001, 7e4])] {
            let mut writer = NpzWriter::create(file.path()).unwrap();
            writer.half_matrix("a", &ndarray::arr2(&[values])).unwrap();
            writer.finish().unwrap();
            let read = NpzReader::open(file.path()).unwrap().matrix("a").unwrap();
            assert_eq!(read, ndarray::arr2(&[expected]));
        }
    }

    #[test]
    fn common_number_types_and_orders_read_alike_and_bad_files_are_refused() {
        let doubles = |v: [f64; 4]| v.map(f64::to_le_bytes).concat();
        let cases = [
            (npy("<f8", "False", "(2, 2)", &doubles([1.0, 2.0, 3.0, 4.0])), true),
            (npy("<f8", "True", "(2, 2)", &doubles([1.0, 3.0, 2.0, 4.0])), true),
            (npy(">i2", "False", "(2, 2)", &[0, 1, 0, 2, 0, 3, 0, 4]), true),
            (npy("<f2", "False", "(2, 2)", &[0, 0x3c, 0, 0x40, 0, 0x42, 0, 0x44]), true),
            (npy("<f8", "False", "(2, 2)", &doubles([1.0, 2.0, 3.5, 4.0])), false),
            (npy("<f8", "False", "(2, 2)", &[0; 9]), false),
            (npy("<f8", "False", "(900000000, 900000000)", &[0; 9]), false),
            (npy("|O", "False", "(2, 2)", &[0; 32]), false),
            (b"1,2\n3,4\n".to_vec(), false),
        ];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        for (index, (bytes, valid)) in cases.into_iter().enumerate() {
            std::fs::write(&path, bytes).unwrap();
            let read = read_npy::<u32>(&path, &[None, Some(2)]).ok();
            let values = read.map(|array| array.into_raw_vec_and_offset().0);
            assert_eq!(values, valid.then(|| vec![1, 2, 3, 4]), "case {index}");
            let mut rows = Vec::new();
            let read = for_each_row(&path, None, |row| {
                rows.push(row.to_vec());
                Ok::<_, ArrayError>(())
            });
            assert_eq!(read.is_ok() && rows == [[1.0, 2.0], [3.0, 4.0]], valid, "case {index}");
        }
    }

    #[test]
    fn an_archive_reads_back_and_is_the_same_each_time() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str| {
            let mut file = NpzWriter::create(&folder.path().join(name)).unwrap();
            file.points("p", &[Vec3::X, Vec3::Z]).unwrap();
            file.array("none", &[0, 3], [0u32; 0]).unwrap();
            file.finish().unwrap();
            std::fs::read(folder.path().join(name)).unwrap()
        };
        assert_eq!(write("a.npz"), write("b.npz"));
        assert_eq!(write("a.npz")[8..14], [0, 0, 0, 0, 0x21, 0], "stored, and dated 1980-01-01");
        let mut file = NpzReader::open(&folder.path().join("a.npz")).unwrap();
        assert_eq!(file.points("p").unwrap(), [Vec3::X, Vec3::Z]);
        assert!(file.triples::<u32>("none").unwrap().is_empty());
        assert!(matches!(file.points("q").unwrap_err().kind, ArrayErrorKind::Missing { .. }));
        assert!(matches!(file.list::<f32>("p").unwrap_err().kind, ArrayErrorKind::Shape { .. }));
    }
}
