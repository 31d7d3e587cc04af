//! Reshapes a rig to heads whose true shape is known, and prints the remaining error.
//!
//! Usage: `known_head RIG.glb MODES.npz`. The array `modes` has the shape [modes, vertices of the
//! rig's first mesh, 3]. Each head is a random mix of modes, tracked with another topology.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;

use alive_files::arrays::NpzReader;
use alive_fit::{Footage, IdentitySettings, Shaping, TrackedFace, reshape};
use alive_footage::Track;
use alive_math::{Similarity, Surface, Triangle};
use alive_retarget::RigAnatomy;
use glam::{Quat, Vec3};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const HEADS: u64 = 8;
const SETTINGS: &str = include_str!("../../project/assets/settings.toml");

/// A mesh with a new vertex at a random position on each edge, and its vertices shuffled.
struct Remesh {
    /// Each vertex is a blend of two original vertices, stored as their indices and a weight.
    blends: Vec<(u32, u32, f32)>,
    triangles: Vec<Triangle>,
}

impl Remesh {
    fn new(triangles: &[Triangle], rng: &mut ChaCha8Rng) -> Self {
        let split = |&[a, b, c]: &Triangle| {
            let [ab, bc, ca] = [(a, b), (b, c), (c, a)].map(|(p, q)| (p.min(q), p.max(q)));
            [[(a, a), ab, ca], [(b, b), bc, ab], [(c, c), ca, bc], [ab, bc, ca]]
        };
        let pieces = Vec::from_iter(triangles.iter().flat_map(split));
        let mut edges = pieces.concat();
        edges.sort();
        edges.dedup();
        edges.shuffle(rng);
        let indices: BTreeMap<_, u32> = edges.iter().copied().zip(0..).collect();
        Self {
            blends: edges.iter().map(|&(a, b)| (a, b, rng.random_range(0.3..0.7))).collect(),
            triangles: pieces.iter().map(|piece| piece.map(|edge| indices[&edge])).collect(),
        }
    }

    fn apply(&self, original: &[Vec3]) -> Vec<Vec3> {
        let at = |vertex: u32| original[vertex as usize];
        self.blends.iter().map(|&(a, b, weight)| at(a).lerp(at(b), weight)).collect()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [rig, modes] = paths.as_slice() else {
        return Err("usage: known_head RIG.glb MODES.npz".into());
    };
    let (stock, modes) = (
        alive_avatar::StockRig::open(Some(rig), &Default::default())?.rig,
        NpzReader::open(modes)?.point_sets("modes")?,
    );
    let anatomy = RigAnatomy::new(&stock)?;
    let settings: IdentitySettings =
        SETTINGS.parse::<toml::Table>()?["identity"].clone().try_into()?;
    let in_head = |triangle: &Triangle| (triangle[0] as usize) < modes[0].len();
    let head = Vec::from_iter(stock.parts().triangles.iter().copied().filter(in_head));

    println!("mean mm over the covered points: to the true surface | to the same point");
    for seed in 0..HEADS {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mix: Vec<f32> = modes.iter().map(|_| rng.sample(StandardNormal)).collect();
        let person = stock.clone().displaced(|point| {
            let terms = modes.iter().zip(&mix);
            terms.filter_map(|(mode, weight)| Some(mode.get(point)? * weight)).sum()
        });
        let mesh = Remesh::new(&head, rng);
        let frame = |frame: u8| {
            let time = f32::from(frame) / 25.0;
            let posed = person
                .pose(&person.arkit_values(&[("jawOpen", 0.4 * (5.0 * time).sin().max(0.0))]));
            let rotation = Quat::from_rotation_x(3.0) * Quat::from_rotation_y(0.3 * time.sin());
            Similarity::from_pivot(Vec3::ZERO, rotation, 900.0, Vec3::X * time)
                .apply_all(&mesh.apply(&posed))
        };
        let track = Track { frames: (0..75).map(frame).collect(), ..Default::default() };
        let footage = Footage {
            rates: vec![25.0],
            read: &|_| Ok(track.clone()),
            faces: Some(&mesh.triangles),
        };
        let tracked = TrackedFace::from_footage(&footage)?;
        let identity =
            reshape(&stock, &anatomy, &tracked, Shaping::Reshape, &settings, &|_, _| ())?;

        let truth = Surface::new(person.rest(), &head).ok_or("the head has no area")?;
        let vertices = || identity.correspondence.rig_vertices().iter().map(|&v| v as usize);
        // One camera cannot measure scale, so align each face with the truth before comparing.
        let [before, after] = [&stock, &identity.rig].map(|rig| {
            let map = Similarity::fit(vertices().map(|p| (rig.rest()[p], person.rest()[p], 1.0)));
            let rest = map.unwrap_or(Similarity::IDENTITY).apply_all(rig.rest());
            let mean_mm = |to: &dyn Fn(usize) -> Vec3| {
                1000.0 * vertices().map(|p| rest[p].distance(to(p))).sum::<f32>()
                    / vertices().count() as f32
            };
            [mean_mm(&|p| truth.nearest(rest[p]).point), mean_mm(&|p| person.rest()[p])]
        });
        let (report, count) = (&identity.report, vertices().count());
        let (eyes, flipped) = (report.eyes_matched, report.flipped_triangles);
        let [surface, vertex] = [0, 1].map(|i| format!("{:.2} to {:.2}", before[i], after[i]));
        let counts = format!("{count} points, {eyes} eyes matched, {flipped} flipped");
        println!("head {seed}: {surface} | {vertex}  ({counts})");
    }
    Ok(())
}
