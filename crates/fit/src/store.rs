//! Stores a tracked face as arrays.

use std::path::Path;

use alive_files::arrays::{ArrayError, NpzReader, NpzWriter};
use alive_retarget::{read_outline, write_outline};

use crate::TrackedFace;
use crate::stabilise::HeadStabiliser;

impl TrackedFace {
    pub fn save(&self, path: &Path) -> Result<(), ArrayError> {
        let mut file = NpzWriter::create(path)?;
        file.points("rest", &self.rest)?;
        file.triples("faces", &self.triangles)?;
        file.triples("skin_faces", &self.skin)?;
        file.points("opening", &self.open_offsets)?;
        write_outline(&mut file, "mouth", &self.mouth)?;
        file.list("still_points", &self.stabiliser.points)?;
        file.list("still_weights", &self.stabiliser.weights)?;
        file.points("still_places", &self.stabiliser.positions)?;
        file.finish()
    }

    pub fn load(path: &Path) -> Result<Self, ArrayError> {
        let mut file = NpzReader::open(path)?;
        Ok(Self {
            rest: file.points("rest")?,
            triangles: file.triples("faces")?,
            skin: file.triples("skin_faces")?,
            open_offsets: file.points("opening")?,
            mouth: read_outline(&mut file, "mouth")?,
            depths: None,
            stabiliser: HeadStabiliser {
                points: file.list("still_points")?,
                weights: file.list("still_weights")?,
                positions: file.points("still_places")?,
            },
        })
    }
}
