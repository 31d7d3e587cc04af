//! Reads and writes correspondences and outlines as NPZ arrays.

use std::path::Path;

use alive_files::arrays::{ArrayError, NpzReader, NpzWriter};
use alive_math::SurfacePoint;

use crate::anatomy::STATIONS;
use crate::{Correspondence, Outline, Region};

fn write_surface_points(
    file: &mut NpzWriter,
    name: &str,
    points: &[SurfacePoint],
) -> Result<(), ArrayError> {
    file.triples(&format!("{name}_corners"), &Vec::from_iter(points.iter().map(|p| p.corners)))?;
    file.triples(&format!("{name}_weights"), &Vec::from_iter(points.iter().map(|p| p.weights)))
}

fn read_surface_points(file: &mut NpzReader, name: &str) -> Result<Vec<SurfacePoint>, ArrayError> {
    let corners = file.triples(&format!("{name}_corners"))?.into_iter();
    let weights = file.triples(&format!("{name}_weights"))?;
    Ok(corners.zip(weights).map(|(corners, weights)| SurfacePoint { corners, weights }).collect())
}

pub fn write_outline(
    file: &mut NpzWriter,
    name: &str,
    outline: &Outline,
) -> Result<(), ArrayError> {
    write_surface_points(file, name, &[outline.upper, outline.lower].concat())
}

pub fn read_outline(file: &mut NpzReader, name: &str) -> Result<Outline, ArrayError> {
    for array in ["corners", "weights"] {
        file.sizes(&format!("{name}_{array}"), &[Some(2 * STATIONS), Some(3)])?;
    }
    let points = read_surface_points(file, name)?;
    let [upper, lower] = [0, STATIONS].map(|first| std::array::from_fn(|s| points[first + s]));
    Ok(Outline { upper, lower })
}

impl Correspondence {
    pub fn save(&self, path: &Path) -> Result<(), ArrayError> {
        let mut file = NpzWriter::create(path)?;
        file.list("rig_points", &self.rig_vertices)?;
        file.list("regions", &Vec::from_iter(self.regions.iter().map(|&region| region as u8)))?;
        write_outline(&mut file, "rig_mouth", &self.rig_mouth)?;
        file.list("tracked_points", &self.tracked_points)?;
        write_surface_points(&mut file, "address", &self.surface_points)?;
        write_outline(&mut file, "tracked_mouth", &self.tracked_mouth)?;
        file.points("tracked_rest", &self.tracked_rest)?;
        file.finish()
    }

    pub fn load(path: &Path) -> Result<Self, ArrayError> {
        let mut file = NpzReader::open(path)?;
        let region = |index: u32| Region::ALL[index as usize % Region::ALL.len()];
        Ok(Self {
            rig_vertices: file.list("rig_points")?,
            regions: file.list("regions")?.into_iter().map(region).collect(),
            rig_mouth: read_outline(&mut file, "rig_mouth")?,
            tracked_points: file.list("tracked_points")?,
            surface_points: read_surface_points(&mut file, "address")?,
            tracked_mouth: read_outline(&mut file, "tracked_mouth")?,
            tracked_rest: file.points("tracked_rest")?,
        })
    }
}
