//! The skin: a grid of rays cast at the distance field, with holes for the eyes and the mouth.
//! Each hole is then filled with concentric loops, so that lids and lips get clean edges.

use std::collections::BTreeMap;
use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Vec3, vec3};

use crate::head::colours::{brow_height, skin_colour};
use crate::head::math::{curve, ease, gaussian, lerp, smooth_min};
use crate::head::mesh::{Detail, Mesh, Region, Spoke, Vertex};
use crate::head::{eyes, lips, sdf};

// Rows and columns below refer to the `Detail::Fine` grid. Rows run from the crown to the base of
// the neck. Columns run from the middle of the face to the back, and are positive on the left.
const ROWS: i32 = 91;
const COLUMNS: i32 = 52;
const COARSE_ROWS: i32 = 56;
const COARSE_COLUMNS: i32 = 32;

/// Each entry is a row, the y at which its rays start, and their elevation in degrees. The lower
/// rays tilt down to reach under the nose and the chin.
const ROW_RAYS: [(f32, f32, f32); 11] = [
    (0.0, 20.0, 90.0),     // crown
    (11.0, 20.0, 22.0),    // forehead
    (15.5, 20.0, 6.0),     // above the brows
    (23.0, 13.0, 0.0),     // above the eyes
    (35.0, -13.0, 0.0),    // below the eyes
    (44.0, -24.0, -3.5),   // tip of the nose
    (56.0, -35.0, -8.5),   // above the mouth
    (69.0, -55.0, -16.5),  // below the mouth
    (78.0, -62.0, -29.0),  // chin
    (85.0, -85.0, -38.0),  // throat
    (91.0, -152.0, -10.0), // base of the neck
];
/// Each entry is a column and its azimuth in degrees. Most columns cover the face.
const COLUMN_ANGLES: [(f32, f32); 5] =
    [(0.0, 0.0), (14.0, 11.5), (32.0, 40.0), (41.0, 82.0), (52.0, 180.0)];
const RAY_ORIGIN_Z: f32 = -5.0;
const BROW_ROW: f32 = 20.0;

const LEFT_EYE: Hole = Hole { row: 29, half_height: 6, start: 10, end: 31 };
const RIGHT_EYE: Hole = Hole { start: -LEFT_EYE.end, end: -LEFT_EYE.start, ..LEFT_EYE };
const MOUTH: Hole = Hole { row: 63, half_height: 6, start: -23, end: 23 };

/// A rectangle left out of the grid. `row` is its middle row, and `start` and `end` are columns.
#[derive(Clone, Copy)]
struct Hole {
    row: i32,
    half_height: i32,
    start: i32,
    end: i32,
}

impl Hole {
    fn scaled_to(self, rows: i32, columns: i32) -> Self {
        let down = |row: i32| ((row * rows) as f32 / ROWS as f32).round() as i32;
        let across = |column: i32| ((column * columns) as f32 / COLUMNS as f32).round() as i32;
        Self {
            row: down(self.row),
            half_height: down(self.half_height),
            start: across(self.start),
            end: across(self.end),
        }
    }

    fn hides_vertex(self, row: i32, column: i32) -> bool {
        (row - self.row).abs() < self.half_height && self.start < column && column < self.end
    }

    fn hides_cell(self, row: i32, column: i32) -> bool {
        (self.row - self.half_height..self.row + self.half_height).contains(&row)
            && (self.start..self.end).contains(&column)
    }

    /// Lists the (row, column) pairs of the rim, counter-clockwise from the middle of the +x side.
    fn outline(self) -> Vec<(i32, i32)> {
        let (top, bottom) = (self.row - self.half_height, self.row + self.half_height);
        let mut outline = Vec::new();
        outline.extend((top + 1..=self.row).rev().map(|row| (row, self.end)));
        outline.extend((self.start + 1..=self.end).rev().map(|column| (top, column)));
        outline.extend((top..bottom).map(|row| (row, self.start)));
        outline.extend((self.start..self.end).map(|column| (bottom, column)));
        outline.extend((self.row + 1..=bottom).rev().map(|row| (row, self.end)));
        outline
    }
}

/// Makes a spoke for each vertex of a hole's outline. Upper and lower spokes end opposite each
/// other, so that lips and lids meet vertex to vertex.
fn spokes(mesh: &Mesh, rim: &[u32]) -> Vec<Spoke> {
    let half = rim.len() / 2;
    let mut arc_lengths = vec![0.0_f32];
    for i in 0..half {
        let step = mesh.position(rim[i + 1]) - mesh.position(rim[i]);
        arc_lengths.push(arc_lengths[i] + step.x.hypot(step.y));
    }
    let spoke = |(i, &index): (usize, &u32)| {
        let fraction = arc_lengths[i.min(rim.len() - i)] / arc_lengths[half];
        // Cosine spacing alone would crowd the corners with thin triangles.
        let along = lerp((PI * fraction).cos(), 1.0 - 2.0 * fraction, 0.15);
        let y_sign = if i == 0 { 0.0 } else { (half as i32 - i as i32).signum() as f32 };
        Spoke { outer: mesh.position(index), along, y_sign }
    };
    rim.iter().enumerate().map(spoke).collect()
}

fn grid_vertex(row: f32, column: f32) -> Vertex {
    let height = curve(&ROW_RAYS.map(|(row, y, _)| (row, y)), row, 3.0);
    let elevation = curve(&ROW_RAYS.map(|(row, _, degrees)| (row, degrees)), row, 3.0).to_radians();
    let angle = curve(&COLUMN_ANGLES, column.abs(), 5.0).to_radians();
    let origin = vec3(0.0, height + brow_arch(row, angle), RAY_ORIGIN_Z);
    let azimuth = angle.copysign(column);
    let direction =
        vec3(elevation.cos() * azimuth.sin(), elevation.sin(), elevation.cos() * azimuth.cos());
    let position = project_onto_nose(sdf::cast_ray(sdf::without_nose, origin, direction, 130.0));
    Vertex { position, colour: skin_colour(position), region: Region::Face }
}

/// Returns a y offset that bends rows along the eyebrows, which would otherwise look jagged.
fn brow_arch(row: f32, azimuth: f32) -> f32 {
    let x = (92.0 * azimuth.min(FRAC_PI_2).sin()).clamp(10.0, 62.0);
    (brow_height(x) - 18.5) * gaussian((row - BROW_ROW) / 7.0) * ease(1.4, 0.8, azimuth)
}

/// Projects `p` onto the nose along a fan of rays, so that its sides and underside get vertices.
fn project_onto_nose(p: Vec3) -> Vec3 {
    if p.z > 60.0 && p.x.abs() < 30.0 && (-60.0..30.0).contains(&p.y) {
        let direction = vec3(p.x, smooth_min(p.y + 30.0, 0.0, 10.0), 36.0).normalize();
        sdf::cast_ray(sdf::with_nose, p - direction, direction, 40.0)
    } else {
        p
    }
}

pub fn add_skin(mesh: &mut Mesh, detail: Detail) {
    let (rows, columns) = detail.pick((ROWS, COLUMNS), (COARSE_ROWS, COARSE_COLUMNS));
    let holes = [LEFT_EYE, RIGHT_EYE, MOUTH].map(|hole| hole.scaled_to(rows, columns));
    let all_columns = || 1 - columns..=columns;

    let mut grid: BTreeMap<(i32, i32), u32> = BTreeMap::new();
    for row in 1..=rows {
        for column in all_columns() {
            if !holes.iter().any(|hole| hole.hides_vertex(row, column)) {
                let fine_row = (row * ROWS) as f32 / rows as f32;
                let fine_column = (column * COLUMNS) as f32 / columns as f32;
                grid.insert((row, column), mesh.add(grid_vertex(fine_row, fine_column)));
            }
        }
    }

    let crown: Vec<u32> = all_columns().map(|column| grid[&(1, column)]).collect();
    mesh.cap(&crown, grid_vertex(0.0, 0.0));
    for row in 1..rows {
        for column in all_columns() {
            if !holes.iter().any(|hole| hole.hides_cell(row, column)) {
                let next = if column < columns { column + 1 } else { 1 - columns };
                let corners = [(row, column), (row + 1, column), (row + 1, next), (row, next)];
                mesh.quad(corners.map(|corner| grid[&corner]));
            }
        }
    }

    let [left_eye, right_eye, mouth] = holes.map(|hole| {
        let rim: Vec<u32> = hole.outline().iter().map(|cell| grid[cell]).collect();
        (spokes(mesh, &rim), rim)
    });
    for ((spokes, rim), sign) in [(left_eye, 1.0), (right_eye, -1.0)] {
        eyes::add_lids(mesh, rim, &spokes, sign, detail);
    }
    let (spokes, rim) = mouth;
    lips::add_mouth(mesh, rim, &spokes, detail);
}
