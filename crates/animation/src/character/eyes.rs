//! A rig's eyeballs, found and measured on its mesh, and the keys that aim them.

use alive_controls::EyeReach;
use alive_math::{Similarity, centroid, components};
use alive_rig::Rig;
use glam::{Mat3, Vec2, Vec3};

use crate::life::{EyeLimits, angles_of};

pub(crate) const SIDES: [&str; 2] = ["Left", "Right"];
pub(crate) const WAYS: [&str; 4] = ["In", "Out", "Up", "Down"];
const MAX_POINTS: usize = 48;
const FEWEST_POINTS: usize = 8;
/// A piece that turns less is skin that follows a look.
const MIN_DEGREES: f32 = 5.0;
/// For eyes that cannot be measured.
pub(crate) const USUAL_REACH: EyeReach =
    EyeReach { inward: 30.0, outward: 30.0, up: 25.0, down: 25.0 };
/// Looking two ways at once, an eye does not quite reach the end of either.
const USED_SHARE: f32 = 0.94;
/// Of the table, on each side of straight ahead.
const STEPS: usize = 4;
const NODES: usize = 2 * STEPS + 1;
const ROUNDS: usize = 5;

struct Eyeball {
    points: Vec<u32>,
    centre: Vec3,
    reach: EyeReach,
}

/// The left and then the right. At rest both are taken to look straight ahead.
pub(crate) struct Eyes {
    /// On the points of both balls alone, with how many are the left one's.
    balls: Option<(Rig, usize)>,
    pub centres: [Vec3; 2],
    pub reaches: [EyeReach; 2],
    /// For each eye, the control of each of [`WAYS`].
    controls: [[Option<usize>; 4]; 2],
}

/// For each eye, the yaw and pitch to ask of the stack so that the ball really points a given way.
pub(crate) struct AimTable {
    limits: EyeLimits,
    asked: [[[Vec2; 2]; NODES]; NODES],
}

fn motion(rest: &[Vec3], posed: &[Vec3]) -> Option<Similarity> {
    Similarity::fit(rest.iter().zip(posed).map(|(&from, &to)| (from, to, 1.0)))
}

impl Eyeball {
    /// The piece of the mesh that a sideways look moves most.
    fn find(rig: &Rig, pieces: &[u32], side: &str) -> Option<Self> {
        let posed =
            WAYS.map(|way| rig.pose(&rig.arkit_values(&[(&format!("eyeLook{way}{side}"), 1.0)])));
        let mut sums = vec![(0.0, 0); pieces.len()];
        for ((&piece, rest), moved) in pieces.iter().zip(rig.rest()).zip(&posed[1]) {
            let (distance, count) = &mut sums[piece as usize];
            (*distance, *count) = (*distance + rest.distance(*moved), *count + 1);
        }
        let mean = |piece: &usize| sums[*piece].0 / sums[*piece].1 as f32;
        let piece = (0..sums.len())
            .filter(|&own| sums[own].1 >= FEWEST_POINTS)
            .max_by(|a, b| mean(a).total_cmp(&mean(b)))?;
        let all = (0..).zip(pieces).filter(|own| *own.1 as usize == piece).map(|own| own.0);
        let points: Vec<u32> = all.step_by(sums[piece].1.div_ceil(MAX_POINTS)).collect();
        let pick = |all: &[Vec3]| Vec::from_iter(points.iter().map(|&point| all[point as usize]));
        let rest = pick(rig.rest());
        let motions =
            posed.iter().map(|all| motion(&rest, &pick(all))).collect::<Option<Vec<_>>>()?;
        let degrees =
            |way: usize| (motions[way].rotation * Vec3::Z).angle_between(Vec3::Z).to_degrees();
        if (0..motions.len()).any(|way| degrees(way) < MIN_DEGREES) {
            return None;
        }
        // The centre is the place that all four turns leave where it is.
        let (near, mut normal, mut sum) =
            (centroid(rest.iter().map(|&point| (point, 1.0))), Mat3::ZERO, Vec3::ZERO);
        for own in &motions {
            let change = Mat3::IDENTITY - Mat3::from_quat(own.rotation) * own.scale;
            normal += change.transpose() * change;
            sum += change.transpose() * (own.apply(near) - near);
        }
        let reach =
            EyeReach { inward: degrees(0), outward: degrees(1), up: degrees(2), down: degrees(3) };
        Some(Self { points, centre: near + normal.inverse() * sum, reach })
            .filter(|own| own.centre.is_finite())
    }
}

impl Eyes {
    /// `guess` is between the eyes, for a rig whose balls cannot be found.
    pub fn of(rig: &Rig, guess: Vec3) -> Self {
        let pieces = components(rig.rest().len(), &rig.parts().triangles);
        let controls =
            SIDES.map(|side| WAYS.map(|way| rig.control_for(&format!("eyeLook{way}{side}"))));
        match SIDES.map(|side| Eyeball::find(rig, &pieces, side)) {
            [Some(left), Some(right)] if left.points != right.points => Self {
                balls: Some((
                    rig.subset(&[&left.points[..], &right.points].concat()),
                    left.points.len(),
                )),
                centres: [left.centre, right.centre],
                reaches: [left.reach, right.reach],
                controls,
            },
            _ => Self {
                balls: None,
                centres: [0.03, -0.03].map(|x| guess + Vec3::X * x),
                reaches: [USUAL_REACH; 2],
                controls,
            },
        }
    }

    /// Each eye's yaw and pitch under one value a control, taking its turn to be even.
    pub fn angles(&self, values: &[f32]) -> [Vec2; 2] {
        [(0, 1.0), (1, -1.0)].map(|(eye, outward)| {
            let ([inner, outer, up, down], reach) = (
                self.controls[eye].map(|own| own.map_or(0.0, |own| values[own])),
                self.reaches[eye],
            );
            Vec2::new(
                outward * (outer * reach.outward - inner * reach.inward),
                up * reach.up - down * reach.down,
            )
        })
    }

    pub fn are_measured(&self) -> bool {
        self.balls.is_some()
    }

    pub fn middle(&self) -> Vec3 {
        self.centres[0].midpoint(self.centres[1])
    }

    /// What both eyes can do.
    pub fn limits(&self) -> EyeLimits {
        let [left, right] = self.reaches;
        EyeLimits {
            least: -USED_SHARE
                * Vec2::new(left.inward.min(right.outward), left.down.min(right.down)),
            most: USED_SHARE * Vec2::new(left.outward.min(right.inward), left.up.min(right.up)),
        }
    }

    /// `controls_for` gives the rig's controls when each eye is asked for a yaw and a pitch.
    pub fn aim_table(&self, mut controls_for: impl FnMut([Vec2; 2]) -> Vec<f32>) -> AimTable {
        let limits = self.limits();
        let mut solve = |column: usize, row: usize| {
            let share = Vec2::new(column as f32, row as f32) / STEPS as f32 - 1.0;
            let wanted = share.max(Vec2::ZERO) * limits.most - share.min(Vec2::ZERO) * limits.least;
            let mut asked = [wanted; 2];
            for (balls, left) in self.balls.iter().cycle().take(ROUNDS) {
                let posed = balls.pose(&controls_for(asked));
                for (asked, own) in asked.iter_mut().zip([0..*left, *left..posed.len()]) {
                    let found = motion(&balls.rest()[own.clone()], &posed[own]);
                    *asked += found
                        .map_or(Vec2::ZERO, |found| wanted - angles_of(found.rotation * Vec3::Z));
                }
            }
            asked
        };
        AimTable {
            limits,
            asked: std::array::from_fn(|column| std::array::from_fn(|row| solve(column, row))),
        }
    }
}

impl AimTable {
    /// `way` is in the head's own axes. It is held to the eyes' limits.
    pub fn asked(&self, eye: usize, way: Vec3) -> Vec2 {
        let wanted = angles_of(way).clamp(self.limits.least, self.limits.most);
        let share =
            wanted.max(Vec2::ZERO) / self.limits.most - wanted.min(Vec2::ZERO) / self.limits.least;
        let place = (share + 1.0) * STEPS as f32;
        let corner = place.floor().min(Vec2::splat(NODES as f32 - 2.0));
        let (column, row, within) = (corner.x as usize, corner.y as usize, place - corner);
        let along = |row: usize| {
            self.asked[column][row][eye].lerp(self.asked[column + 1][row][eye], within.x)
        };
        along(row).lerp(along(row + 1), within.y)
    }
}
