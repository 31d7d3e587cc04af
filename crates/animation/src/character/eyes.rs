//! Finds and measures a rig's eyeballs on its mesh, and calibrates their aim.

use alive_controls::EyeRange;
use alive_math::{Similarity, centroid};
use alive_rig::Rig;
use glam::{Mat3, Vec2, Vec3};

use crate::life::{EyeLimits, to_yaw_pitch};

pub(crate) const SIDES: [&str; 2] = ["Left", "Right"];
pub(crate) const DIRECTIONS: [&str; 4] = ["In", "Out", "Up", "Down"];
const MAX_VERTICES: usize = 48;
const MIN_VERTICES: usize = 8;
/// A mesh component that turns less than this is eyelid skin, not an eyeball.
const MIN_DEGREES: f32 = 5.0;
/// The range that is assumed when the eyes cannot be measured.
pub(crate) const DEFAULT_RANGE: EyeRange =
    EyeRange { inward: 30.0, outward: 30.0, up: 25.0, down: 25.0 };
/// Only this fraction of the range is used, because a diagonal gaze cannot reach both limits.
const USED_FRACTION: f32 = 0.94;
/// The number of the aim table's grid cells on each side of straight ahead.
const STEPS: usize = 4;
const NODES: usize = 2 * STEPS + 1;
const ITERATIONS: usize = 5;

struct Eyeball {
    vertices: Vec<u32>,
    centre: Vec3,
    range: EyeRange,
}

/// The left and the right eye. Both are assumed to look straight ahead at rest.
pub(crate) struct Eyes {
    /// A rig with only the eyeballs' vertices, left eye first, and the left eye's vertex count.
    eyeballs: Option<(Rig, usize)>,
    pub centres: [Vec3; 2],
    pub ranges: [EyeRange; 2],
    /// For each eye, the control for each of [`DIRECTIONS`].
    controls: [[Option<usize>; 4]; 2],
}

/// For a grid of gaze directions, the yaw and pitch to command so that each eye really points
/// there. The two differ because a rig is not linear in its controls.
pub(crate) struct AimTable {
    limits: EyeLimits,
    commands: [[[Vec2; 2]; NODES]; NODES],
}

/// Poses the rig with one ARKit control at 1.
pub(crate) fn pose_with(rig: &Rig, control: &str) -> Vec<Vec3> {
    rig.pose(&rig.arkit_values(&[(control, 1.0)]))
}

fn fit_motion(rest: &[Vec3], posed: &[Vec3]) -> Option<Similarity> {
    Similarity::fit(rest.iter().zip(posed).map(|(&from, &to)| (from, to, 1.0)))
}

impl Eyeball {
    /// Finds the mesh component that a sideways gaze moves most.
    fn find(rig: &Rig, component_ids: &[u32], side: &str) -> Option<Self> {
        let posed = DIRECTIONS.map(|name| pose_with(rig, &format!("eyeLook{name}{side}")));
        let mut sums = vec![(0.0, 0); component_ids.len()];
        for ((&component, rest), moved) in component_ids.iter().zip(rig.rest()).zip(&posed[1]) {
            let (distance, count) = &mut sums[component as usize];
            (*distance, *count) = (*distance + rest.distance(*moved), *count + 1);
        }
        let mean = |component: &usize| sums[*component].0 / sums[*component].1 as f32;
        let component = (0..sums.len())
            .filter(|&id| sums[id].1 >= MIN_VERTICES)
            .max_by(|a, b| mean(a).total_cmp(&mean(b)))?;
        let members = (0..component_ids.len() as u32)
            .filter(|&i| component_ids[i as usize] as usize == component);
        let vertices = Vec::from_iter(members.step_by(sums[component].1.div_ceil(MAX_VERTICES)));
        let gather = |mesh: &[Vec3]| Vec::from_iter(vertices.iter().map(|&i| mesh[i as usize]));
        let rest = gather(rig.rest());
        let motions = posed
            .iter()
            .map(|mesh| fit_motion(&rest, &gather(mesh)))
            .collect::<Option<Vec<_>>>()?;
        let degrees =
            |i: usize| (motions[i].rotation * Vec3::Z).angle_between(Vec3::Z).to_degrees();
        if (0..motions.len()).any(|i| degrees(i) < MIN_DEGREES) {
            return None;
        }
        // The centre is the fixed point of all four rotations. Solve for it by least squares.
        let (origin, mut lhs, mut rhs) =
            (centroid(rest.iter().map(|&vertex| (vertex, 1.0))), Mat3::ZERO, Vec3::ZERO);
        for turn in &motions {
            let change = Mat3::IDENTITY - Mat3::from_quat(turn.rotation) * turn.scale;
            lhs += change.transpose() * change;
            rhs += change.transpose() * (turn.apply(origin) - origin);
        }
        let range =
            EyeRange { inward: degrees(0), outward: degrees(1), up: degrees(2), down: degrees(3) };
        Some(Self { vertices, centre: origin + lhs.inverse() * rhs, range })
            .filter(|eyeball| eyeball.centre.is_finite())
    }
}

impl Eyes {
    /// `fallback_middle` stands in for the midpoint of the eyes if no eyeballs are found.
    pub fn measure(rig: &Rig, component_ids: &[u32], fallback_middle: Vec3) -> Self {
        let controls = SIDES.map(|side| {
            DIRECTIONS.map(|direction| rig.control_for(&format!("eyeLook{direction}{side}")))
        });
        match SIDES.map(|side| Eyeball::find(rig, component_ids, side)) {
            [Some(left), Some(right)] if left.vertices != right.vertices => Self {
                eyeballs: Some((
                    rig.subset(&[&left.vertices[..], &right.vertices].concat()),
                    left.vertices.len(),
                )),
                centres: [left.centre, right.centre],
                ranges: [left.range, right.range],
                controls,
            },
            _ => Self {
                eyeballs: None,
                centres: [0.03, -0.03].map(|x| fallback_middle + Vec3::X * x),
                ranges: [DEFAULT_RANGE; 2],
                controls,
            },
        }
    }

    /// Returns each eye's yaw and pitch, assuming that they are linear in the control values.
    pub fn angles(&self, values: &[f32]) -> [Vec2; 2] {
        [(0, 1.0), (1, -1.0)].map(|(eye, outward)| {
            let value = |control: Option<usize>| control.map_or(0.0, |index| values[index]);
            let [look_in, look_out, up, down] = self.controls[eye].map(value);
            let range = self.ranges[eye];
            Vec2::new(
                outward * (look_out * range.outward - look_in * range.inward),
                up * range.up - down * range.down,
            )
        })
    }

    pub fn are_measured(&self) -> bool {
        self.eyeballs.is_some()
    }

    pub fn middle(&self) -> Vec3 {
        self.centres[0].midpoint(self.centres[1])
    }

    /// The range that both eyes can reach.
    pub fn limits(&self) -> EyeLimits {
        let [left, right] = self.ranges;
        let min = Vec2::new(left.inward.min(right.outward), left.down.min(right.down));
        let max = Vec2::new(left.outward.min(right.inward), left.up.min(right.up));
        EyeLimits { min: -USED_FRACTION * min, max: USED_FRACTION * max }
    }

    /// `controls_for` returns the rig's controls for a commanded yaw and pitch of each eye.
    pub fn build_aim_table(&self, mut controls_for: impl FnMut([Vec2; 2]) -> Vec<f32>) -> AimTable {
        let limits = self.limits();
        let mut solve = |column: usize, row: usize| {
            let fraction = Vec2::new(column as f32, row as f32) / STEPS as f32 - 1.0;
            let target =
                fraction.max(Vec2::ZERO) * limits.max - fraction.min(Vec2::ZERO) * limits.min;
            let mut commands = [target; 2];
            for (eyeballs, split) in self.eyeballs.iter().cycle().take(ITERATIONS) {
                let posed = eyeballs.pose(&controls_for(commands));
                for (command, range) in commands.iter_mut().zip([0..*split, *split..posed.len()]) {
                    let motion = fit_motion(&eyeballs.rest()[range.clone()], &posed[range]);
                    let actual = motion.map(|motion| to_yaw_pitch(motion.rotation * Vec3::Z));
                    *command += actual.map_or(Vec2::ZERO, |actual| target - actual);
                }
            }
            commands
        };
        let commands = std::array::from_fn(|column| std::array::from_fn(|row| solve(column, row)));
        AimTable { limits, commands }
    }
}

impl AimTable {
    /// `direction` is in the head's frame. It is clamped to the eyes' limits.
    pub fn lookup(&self, eye: usize, direction: Vec3) -> Vec2 {
        let target = to_yaw_pitch(direction).clamp(self.limits.min, self.limits.max);
        let fraction =
            target.max(Vec2::ZERO) / self.limits.max - target.min(Vec2::ZERO) / self.limits.min;
        let position = (fraction + 1.0) * STEPS as f32;
        let corner = position.floor().min(Vec2::splat(NODES as f32 - 2.0));
        let (column, row, offset) = (corner.x as usize, corner.y as usize, position - corner);
        let lerp_row = |row: usize| {
            self.commands[column][row][eye].lerp(self.commands[column + 1][row][eye], offset.x)
        };
        lerp_row(row).lerp(lerp_row(row + 1), offset.y)
    }
}
