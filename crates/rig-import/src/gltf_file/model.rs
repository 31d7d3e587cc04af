//! Reads the meshes of a file's scene, in the file's own units and axes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use alive_rig::{Materials, MeshPart, RigError, RigParts, Surface, UNKNOWN_COLOUR};
use glam::{Mat4, Vec2, Vec3};
use serde_json::Value;

use super::accessors::{MAX_VERTICES, too_large};
use super::document::{Document, entries, index};
use super::materials::read_materials;
use super::nodes::{NodeWeights, Nodes, complete_scene, numbers};
use super::read::{Links, unreadable};

/// Morph targets may move this many vertices in all, which takes about a gigabyte.
const MAX_OFFSETS: usize = 60_000_000;
const TRIANGLES: u64 = 4;
const STRIP: u64 = 5;
const FAN: u64 = 6;

/// The vertices that some of a node's primitives share.
pub struct VertexSet {
    pub node: usize,
    pub primitives: Vec<usize>,
    pub vertices: Range<usize>,
}

/// One morph target of one vertex set.
pub struct Morph {
    pub node: usize,
    pub target: usize,
    pub name: String,
    pub default_weight: f32,
    pub offsets: Vec<(u32, Vec3)>,
}

pub struct Model {
    pub document: Document,
    pub nodes: Nodes,
    /// The meshes in file order, once for each node that uses one. There are no controls.
    pub parts: RigParts,
    pub vertex_sets: Vec<VertexSet>,
    /// Each vertex's transform from its stored coordinates to the scene's.
    pub to_world: Vec<Mat4>,
    pub node_weights: Vec<NodeWeights>,
    pub morphs: Vec<Morph>,
    pub materials: Materials,
}

impl Model {
    pub fn read(path: &Path) -> Result<Self, RigError> {
        Self::new(Document::read(path, Links::Follow)?).map_err(|cause| unreadable(path, cause))
    }

    /// Reads no file that this one refers to.
    pub fn read_alone(path: &Path) -> Result<Self, RigError> {
        Self::new(Document::read(path, Links::Ignore)?).map_err(|cause| unreadable(path, cause))
    }

    /// Returns the links of the images that are missing, or are no images.
    pub fn missing_images(&self) -> impl Iterator<Item = &str> {
        let links =
            entries(&self.document.json["images"]).iter().filter_map(|image| image["uri"].as_str());
        links.filter(|uri| !uri.starts_with("data:"))
    }

    fn new(mut document: Document) -> Result<Self, String> {
        complete_scene(&mut document.json);
        let (nodes, materials) = (Nodes::new(&document.json)?, read_materials(&document));
        let in_scene = (0..nodes.world.len()).filter(|&node| nodes.world[node].is_some());
        let mesh_of = |node: usize| Some((index(&document.json["nodes"][node]["mesh"])?, node));
        let mut instances = Vec::from_iter(in_scene.filter_map(mesh_of));
        instances.sort();
        let (parts, vertex_sets, to_world, node_weights, morphs) = Default::default();
        let mut model =
            Self { document, nodes, parts, vertex_sets, to_world, node_weights, morphs, materials };
        instances.into_iter().try_for_each(|(mesh, node)| model.add_mesh(mesh, node))?;
        model.parts.skin = vec![Vec::new(); model.parts.positions.len()];
        model.parts.uvs.finish(model.parts.triangles.len());
        let mut offsets = model.morphs.iter().flat_map(|morph| &morph.offsets);
        if model.parts.triangles.is_empty() {
            return Err("its scene has no triangles".into());
        } else if !model.parts.positions.iter().all(|p| p.is_finite())
            || offsets.any(|o| !o.1.is_finite())
        {
            return Err("a position is not a finite number".into());
        }
        Ok(model)
    }

    fn add_mesh(&mut self, number: usize, node: usize) -> Result<(), String> {
        let mesh =
            self.document.json["meshes"].get(number).ok_or("a node names a missing mesh")?.clone();
        let (mesh_start, mut sets) = (self.parts.positions.len(), BTreeMap::new());
        for (at, primitive) in entries(&mesh["primitives"]).iter().enumerate() {
            if !(TRIANGLES..=FAN).contains(&primitive["mode"].as_u64().unwrap_or(TRIANGLES)) {
                continue;
            }
            let Some(positions) = index(&primitive["attributes"]["POSITION"]) else { continue };
            // Primitives that differ only in their material share their vertices.
            let targets = Vec::from_iter(
                entries(&primitive["targets"]).iter().map(|target| index(&target["POSITION"])),
            );
            let set = *sets.entry((positions, targets)).or_insert(self.vertex_sets.len());
            if set == self.vertex_sets.len() {
                self.add_vertices(node, (number, &mesh), primitive)?;
            }
            self.vertex_sets[set].primitives.push(at);
            self.add_surface(primitive, self.vertex_sets[set].vertices.clone())?;
        }
        let name = mesh["name"].as_str().map_or_else(|| format!("mesh{number}"), String::from);
        let vertices = (self.parts.positions.len() - mesh_start) as u32;
        self.parts.meshes.push(MeshPart { name, vertices });
        Ok(())
    }

    fn add_vertices(
        &mut self,
        node: usize,
        (number, mesh): (usize, &Value),
        primitive: &Value,
    ) -> Result<(), String> {
        let (document, attributes) = (&self.document, &primitive["attributes"]);
        let (start, positions) =
            (self.to_world.len(), document.read_vectors(&attributes["POSITION"])?);
        let vertices = start..start + positions.len();
        if vertices.end > MAX_VERTICES {
            return Err(too_large());
        }
        let placed = self.nodes.place_vertices(document, node, attributes, positions.len())?;
        for (position, (to_world, weights)) in positions.into_iter().zip(placed) {
            self.parts.positions.push(to_world.transform_point3(position));
            self.to_world.push(to_world);
            self.node_weights.push(weights);
        }
        let defaults = document.json["nodes"][node].get("weights").unwrap_or(&mesh["weights"]);
        let mut total: usize = self.morphs.iter().map(|morph| morph.offsets.len()).sum();
        for (target, accessors) in entries(&primitive["targets"]).iter().enumerate() {
            let Some(accessor) = accessors.get("POSITION") else { continue };
            let offsets = document.read_vectors(accessor)?;
            // Most exporters name targets on the mesh. Unity's uses primitives, and some accessors.
            let accessor = &document.json["accessors"][index(accessor).unwrap_or_default()];
            let names = [mesh, primitive].map(|owner| &owner["extras"]["targetNames"][target]);
            let name = names.into_iter().chain([&accessor["name"]]).find_map(Value::as_str);
            let name = name.filter(|name| !name.is_empty());
            let name = name.map_or_else(|| format!("mesh{number}.target{target}"), String::from);
            if offsets.len() != vertices.len() {
                return Err(format!("the morph target {name:?} has the wrong number of vertices"));
            }
            let moved = vertices.clone().zip(offsets).filter(|&(_, offset)| offset != Vec3::ZERO);
            let offsets = Vec::from_iter(
                moved.map(|(v, offset)| (v as u32, self.to_world[v].transform_vector3(offset))),
            );
            total += offsets.len();
            if total > MAX_OFFSETS {
                return Err("its morph targets are too large; export the head alone".into());
            }
            let default_weight = defaults[target].as_f64().unwrap_or(0.0) as f32;
            self.morphs.push(Morph { node, target, name, default_weight, offsets });
        }
        self.vertex_sets.push(VertexSet { node, primitives: Vec::new(), vertices });
        Ok(())
    }

    fn add_surface(&mut self, primitive: &Value, vertices: Range<usize>) -> Result<(), String> {
        let (start, mut triangles) =
            (vertices.start as u32, self.read_triangles(primitive, vertices.len())?);
        if self.to_world[vertices.start].determinant() < 0.0 {
            triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        // Posing needs no UVs or colours, so a set that cannot be read is left out.
        let rows = |name: &str, widths: &[usize]| {
            let (values, width) =
                self.document.read_floats(&primitive["attributes"][name], widths).ok()?;
            (values.len() == width * vertices.len())
                .then(|| Vec::from_iter(values.chunks(width).map(Vec::from)))
        };
        let more_uvs = (1..)
            .map(|set| format!("TEXCOORD_{set}"))
            .map_while(|name| Some((name.clone(), rows(&name, &[2])?)));
        let colours = rows("COLOR_0", &[3, 4]).map(|rows| ("COLOR_0".into(), rows));
        let (attributes, uvs) = (more_uvs.chain(colours).collect(), rows("TEXCOORD_0", &[2]));
        let material = index(&primitive["material"])
            .filter(|&n| self.document.json["materials"].get(n).is_some());
        self.materials.surfaces.push(Surface {
            triangles: triangles.len(),
            material,
            attributes,
            first_vertex: start,
        });
        if let Some(uvs) = uvs {
            let uvs = uvs.iter().map(|uv| Vec2::from_slice(uv)).collect();
            self.parts.uvs.add(self.parts.triangles.len(), uvs, &triangles);
        }
        let colour =
            plain_colour(material.map(|material| &self.document.json["materials"][material]));
        self.parts.colours.resize(self.parts.positions.len(), colour);
        for triangle in triangles.into_iter().map(|triangle| triangle.map(|corner| start + corner))
        {
            triangle.iter().for_each(|&corner| self.parts.colours[corner as usize] = colour);
            self.parts.triangles.push(triangle);
        }
        Ok(())
    }

    fn read_triangles(&self, primitive: &Value, count: usize) -> Result<Vec<[u32; 3]>, String> {
        let corners: Vec<u32> = match primitive.get("indices") {
            Some(accessor) => {
                self.document.read_floats(accessor, &[1])?.0.iter().map(|&n| n as u32).collect()
            }
            None => (0..count as u32).collect(),
        };
        if corners.iter().any(|&corner| corner as usize >= count) {
            return Err("a triangle names a missing vertex".into());
        }
        Ok(match primitive["mode"].as_u64() {
            Some(STRIP) => corners
                .windows(3)
                .enumerate()
                .map(|(n, c)| [c[n % 2], c[1 - n % 2], c[2]])
                .collect(),
            Some(FAN) => corners.windows(3).map(|c| [corners[0], c[1], c[2]]).collect(),
            _ => corners.as_chunks().0.into(),
        })
    }
}

/// Returns the sRGB colour that stands for a material where its texture is not drawn.
fn plain_colour(material: Option<&Value>) -> [u8; 3] {
    let surface = material.map(|material| &material["pbrMetallicRoughness"]);
    let untextured = surface.filter(|surface| surface["baseColorTexture"].is_null());
    untextured.map_or(UNKNOWN_COLOUR, |surface| {
        let [r, g, b, _] = numbers(&surface["baseColorFactor"]).unwrap_or([1.0; 4]);
        [r, g, b].map(|value| (255.0 * value.powf(1.0 / 2.2)) as u8)
    })
}
