//! The FLAME head model (Li, Bolkart, Black, Li and Romero, 2017), from the user's own copy.

use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_math::Triangle;
use glam::{Affine3A, Mat3A, Quat, Vec3};
use ndarray::{Array1, Array2, ArrayD, ArrayView1, aview1, s};

use super::pickle::Pickle;
use crate::input::read_bytes;
use crate::{FileErrorKind, FootageError};

/// Each joint's parent. The joints are the root, the neck, the jaw and the two eyes.
pub(super) const PARENTS: [Option<usize>; 5] = [None, Some(0), Some(1), Some(1), Some(1)];
/// The first columns of `shape_dirs` are identity directions, and the rest are expressions.
const IDENTITY_DIRS: usize = 300;

/// `template`, `shape_dirs` and `pose_dirs` have three rows for each vertex: x, y and z.
pub struct FlameModel {
    template: Array1<f32>,
    shape_dirs: Array2<f32>,
    pose_dirs: Array2<f32>,
    joint_regressor: Array2<f32>,
    weights: Array2<f32>,
    faces: Vec<Triangle>,
}

impl FlameModel {
    /// Reads a pickle, or an `.npz` file with the same arrays.
    pub fn read(path: &Path) -> Result<Self, FootageError> {
        let bytes = read_bytes(path)?;
        let model = if bytes.starts_with(b"PK") {
            let mut file = NpzReader::open(path)?;
            Self::from_arrays(|name| {
                let any_shape = vec![None; file.shape(name).ok()?.len()];
                file.array(name, &any_shape).ok()
            })
        } else {
            let pickle =
                Pickle::parse(&bytes).ok_or("it is cut short, or is not a binary pickle".into());
            pickle.and_then(|pickle| {
                Self::from_arrays(|name| pickle.array(pickle.get(pickle.root, name)?))
            })
        };
        model.map_err(|reason| FileErrorKind::NotFlame(reason).in_file(path))
    }

    fn from_arrays(mut array: impl FnMut(&str) -> Option<ArrayD<f32>>) -> Result<Self, String> {
        let points = array("v_template").map_or(0, |template| template.len() / 3);
        let mut table = |name: &str, rows: &[usize], columns: Option<usize>| {
            let matrix = array(name).and_then(|array| {
                let (&last, leading) = array.shape().split_last()?;
                let fits =
                    (rows.is_empty() || leading == rows) && columns.is_none_or(|n| n == last);
                let size = (leading.iter().product::<usize>(), last);
                array.into_shape_with_order(size).ok().filter(|table| fits && !table.is_empty())
            });
            matrix.ok_or(format!("its `{name}` is missing, or has the wrong shape"))
        };
        let model = Self {
            template: table("v_template", &[points], Some(3))?.into_flat(),
            shape_dirs: table("shapedirs", &[points, 3], None)?,
            pose_dirs: table("posedirs", &[points, 3], Some(9 * (PARENTS.len() - 1)))?,
            joint_regressor: table("J_regressor", &[PARENTS.len()], Some(points))?,
            weights: table("weights", &[points], Some(PARENTS.len()))?,
            faces: (table("f", &[], Some(3))?.outer_iter())
                .map(|corners| [0, 1, 2].map(|corner| corners[corner] as u32))
                .collect(),
        };
        let is_valid = model.faces.as_flattened().iter().all(|&corner| (corner as usize) < points);
        is_valid.then_some(model).ok_or("a triangle names a missing point".into())
    }

    pub fn faces(&self) -> &[Triangle] {
        &self.faces
    }

    pub fn points(&self) -> usize {
        self.weights.nrows()
    }

    pub(super) fn accepts(&self, shapes: usize, expressions: usize) -> bool {
        shapes <= IDENTITY_DIRS && IDENTITY_DIRS + expressions <= self.shape_dirs.ncols()
    }

    pub(super) fn shaped(&self, shape: &[f32]) -> Array1<f32> {
        &self.template + self.shape_dirs.slice(s![.., ..shape.len()]).dot(&aview1(shape))
    }

    /// `rotations` holds each joint's rotation as an axis scaled by its angle.
    pub(super) fn posed(
        &self,
        shaped: &Array1<f32>,
        expression: ArrayView1<f32>,
        rotations: [Vec3; PARENTS.len()],
        shift: Vec3,
    ) -> Vec<f32> {
        let columns = s![.., IDENTITY_DIRS..IDENTITY_DIRS + expression.len()];
        let mut points = shaped + self.shape_dirs.slice(columns).dot(&expression);
        let point =
            |flat: &Array1<f32>, n: usize| Vec3::new(flat[3 * n], flat[3 * n + 1], flat[3 * n + 2]);
        let rotations = rotations.map(|axis| Mat3A::from_quat(Quat::from_scaled_axis(axis)));

        let mut transforms: Vec<Affine3A> = Vec::new();
        let chain = PARENTS.iter().zip(rotations).zip(self.joint_regressor.outer_iter());
        for ((parent, matrix3), weights) in chain {
            let pivot: Vec3 = weights.iter().enumerate().map(|(n, w)| point(&points, n) * w).sum();
            let local = Affine3A { matrix3, translation: (pivot - matrix3 * pivot).into() };
            let to_world = parent.map_or(Affine3A::from_translation(shift), |p| transforms[p]);
            transforms.push(to_world * local);
        }
        let pose =
            rotations[1..].iter().flat_map(|t| (*t - Mat3A::IDENTITY).transpose().to_cols_array());
        points += &self.pose_dirs.dot(&Array1::from_iter(pose));
        let skinned = |(n, weights): (usize, ArrayView1<f32>)| {
            let terms = transforms.iter().zip(weights);
            terms.map(|(m, w)| m.transform_point3(point(&points, n)) * w).sum::<Vec3>().to_array()
        };
        self.weights.outer_iter().enumerate().flat_map(skinned).collect()
    }
}
