//! Parses and writes a whole file: its header, its index of layers, and any unknown bytes.

use std::ops::Range;

use crate::dna::DnaError;
use crate::dna::codec::{Codec, Reader, Writer};
use crate::dna::layers::{Layers, MlGraph, Rotations, Text, Twist};

const MAGIC: &[u8] = b"DNA";
const GENERATION: u16 = 2;
/// Only version 1.1 of these layers is supported, and only version 1.0 of the optional ones.
const REQUIRED_LAYERS: [&str; 4] = ["desc", "defn", "bhvr", "geom"];
/// The minor version that [`Dna::encode`] writes.
const WRITTEN_VERSION: u16 = 5;

pub fn is_dna(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

pub struct Dna {
    /// The minor version, such as 5 for format 2.5.
    pub version: u16,
    pub layers: Layers,
    /// The ids of unrecognised layers. Their bytes are preserved but not parsed.
    pub unknown_layers: Vec<String>,
    pub(crate) rotations: Rotations,
    pub(crate) clockwise: bool,
    pub(crate) twists: Vec<Twist>,
    pub(crate) unsupported: Option<&'static str>,
    bytes: Vec<u8>,
    layer_starts: [usize; 4],
}

struct Index<'a> {
    bytes: &'a [u8],
    version: u16,
    entries: Vec<(&'static str, Range<usize>)>,
    unknown_layers: Vec<String>,
}

impl<'a> Index<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self, DnaError> {
        let mut reader = Reader { bytes, position: MAGIC.len(), sizes_are_ends: false };
        let [generation, version] = Codec::read(&mut reader).ok_or(DnaError::Damaged("header"))?;
        if generation != GENERATION {
            return Err(DnaError::Generation(generation));
        }
        let mut index = Self { bytes, version, entries: Vec::new(), unknown_layers: Vec::new() };
        index.read_entries(&mut reader).ok_or(DnaError::Damaged("list of layers"))?;
        Ok(index)
    }

    fn read_entries(&mut self, reader: &mut Reader) -> Option<()> {
        if self.version <= 1 {
            let [desc, defn, bhvr, .., geom] = <[u32; 8]>::read(reader)?;
            let end = self.bytes.strip_suffix(b"AND")?.len();
            let spans = [desc, defn, bhvr, geom].map(|start| start as usize..end);
            self.entries.extend(REQUIRED_LAYERS.into_iter().zip(spans));
            return Some(());
        }
        let optional =
            ["mlbh", "rbfb", "jbmd", "twsw", "rbfe", "mlbe", "dsce"].map(|id| (id, [1, 0]));
        for _ in 0..u32::read(reader)? {
            let (id, version) = (<[u8; 4]>::read(reader)?, <[u16; 2]>::read(reader)?);
            let [start, size] = <[u32; 2]>::read(reader)?.map(|number| number as usize);
            let end = start.checked_add(size).filter(|&end| end <= self.bytes.len())?;
            let mut known = REQUIRED_LAYERS.map(|id| (id, [1, 1])).into_iter().chain(optional);
            match known.find(|known| known.0.as_bytes() == id && known.1 == version) {
                Some((id, _)) => self.entries.push((id, start..end)),
                None => self.unknown_layers.push(id.escape_ascii().to_string()),
            }
        }
        Some(())
    }

    fn span(&self, id: &str) -> Option<Range<usize>> {
        self.entries.iter().find(|entry| entry.0 == id).map(|entry| entry.1.clone())
    }

    /// Reads a `T` from the start of a layer, or returns `None` if there is no such layer.
    fn try_layer<T: Codec>(&self, id: &'static str) -> Result<Option<T>, DnaError> {
        let read = |span: Range<usize>| {
            let bytes = &self.bytes[..span.end];
            T::read(&mut Reader { bytes, position: span.start, sizes_are_ends: self.version <= 1 })
        };
        self.span(id).map(|span| read(span).ok_or(DnaError::Damaged(id))).transpose()
    }

    /// Returns the default value if there is no such layer.
    fn read_layer<T: Codec + Default>(&self, id: &'static str) -> Result<T, DnaError> {
        Ok(self.try_layer(id)?.unwrap_or_default())
    }

    fn unsupported(&self) -> Result<Option<&'static str>, DnaError> {
        let graphs: Vec<MlGraph> = self.read_layer("mlbe")?;
        let kinds: Vec<[u16; 3]> = self.read_layer("jbmd")?;
        let mut operations = graphs.iter().flat_map(|graph| &graph.operations);
        let features = [
            (
                !self.read_layer::<Vec<Text>>("mlbh")?.is_empty(),
                "machine-learned controls (`mlbh`)",
            ),
            (operations.any(|set| !set.is_empty()), "machine-learned operations (`mlbe`)"),
            (kinds.iter().any(|kind| *kind != [0; 3]), "quaternion joints (`jbmd`)"),
        ];
        Ok(features.into_iter().find(|feature| feature.0).map(|feature| feature.1))
    }
}

impl Dna {
    /// Reads the layers. [`Dna::rig`] checks that they form a valid rig.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, DnaError> {
        if !is_dna(&bytes) {
            return Err(DnaError::NotDna);
        }
        let index = Index::read(&bytes)?;
        let mut layer_starts = [0; 4];
        for (start, id) in layer_starts.iter_mut().zip(REQUIRED_LAYERS) {
            *start = index.span(id).ok_or(DnaError::MissingLayer(id))?.start;
        }
        let layers = Layers {
            descriptor: index.read_layer("desc")?,
            definition: index.read_layer("defn")?,
            behavior: index.read_layer("bhvr")?,
            meshes: index.read_layer("geom")?,
            rbf: index.read_layer("rbfb")?,
            rbf_routes: index.read_layer("rbfe")?,
        };
        // Since version 2.8, the byte after the 16 bytes of `Rotations` gives the winding order.
        let winding = if index.version >= 8 { index.try_layer::<[u8; 17]>("dsce")? } else { None };
        Ok(Self {
            version: index.version,
            layers,
            rotations: index.try_layer("dsce")?.unwrap_or(Rotations { order: 0, signs: [1; 3] }),
            clockwise: winding.is_some_and(|bytes| bytes[16] == 1),
            twists: index.read_layer::<[Vec<Twist>; 2]>("twsw")?.concat(),
            unsupported: index.unsupported()?,
            unknown_layers: index.unknown_layers,
            layer_starts,
            bytes,
        })
    }

    /// Returns the file with its required layers replaced. The new layers must have the same sizes.
    pub(crate) fn with_layers(&self, layers: &Layers) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for (id, start) in REQUIRED_LAYERS.into_iter().zip(self.layer_starts) {
            let mut writer = Writer { bytes: vec![0; start], sizes_are_ends: self.version <= 1 };
            write_layer(layers, id, &mut writer);
            bytes[start..writer.bytes.len()].copy_from_slice(&writer.bytes[start..]);
        }
        bytes
    }

    /// Encodes a new file that holds only these layers.
    pub fn encode(layers: &Layers) -> Vec<u8> {
        const ENTRY_BYTES: usize = 16;
        let ids = [&REQUIRED_LAYERS[..], &["rbfb", "rbfe"]].concat();
        let mut index = Writer { bytes: MAGIC.into(), sizes_are_ends: false };
        [GENERATION, WRITTEN_VERSION].write(&mut index);
        (ids.len() as u32).write(&mut index);
        let first = index.bytes.len() + ENTRY_BYTES * ids.len();
        let mut body = Writer { bytes: Vec::new(), sizes_are_ends: false };
        for id in ids {
            let start = body.bytes.len();
            write_layer(layers, id, &mut body);
            index.bytes.extend(id.as_bytes());
            [1, u16::from(REQUIRED_LAYERS.contains(&id))].write(&mut index);
            [(first + start) as u32, (body.bytes.len() - start) as u32].write(&mut index);
        }
        [index.bytes, body.bytes].concat()
    }
}

fn write_layer(layers: &Layers, id: &str, writer: &mut Writer) {
    match id {
        "desc" => layers.descriptor.write(writer),
        "defn" => layers.definition.write(writer),
        "bhvr" => layers.behavior.write(writer),
        "geom" => layers.meshes.write(writer),
        "rbfb" => layers.rbf.write(writer),
        _ => layers.rbf_routes.write(writer),
    }
}
