use alive_math::statistics::mean;
use alive_rig::Rig;
use alive_rig_import::head;

use super::*;

const SETTINGS: CeilingSettings =
    CeilingSettings { vertices: 0, steps: 10, pull_to_rest_mm: 0.02, pull_to_previous_mm: 0.01 };

fn test_face() -> Face {
    let rig = Rig::new(head::head(&Default::default(), head::Detail::Coarse)).unwrap();
    Face::plain(rig.subset(&Vec::from_iter((0..rig.rest().len() as u32).step_by(5))))
}

fn error(face: &Face, values: &[f32], target: &[Vec3]) -> f32 {
    mean(face.pose(values).iter().zip(target).map(|(a, b)| a.distance(*b)))
}

#[test]
fn a_pose_of_the_rig_is_recovered_and_controls_stay_in_range() {
    let face = test_face();
    let rig = face.rig();
    let reachable = [("jawOpen", 0.6), ("mouthPucker", 0.5), ("eyeBlinkLeft", 1.0)];
    let too_far = rig.arkit_values(&[("jawOpen", 1.0)]).into_iter().map(|jaw| 1.5 * jaw - 0.1);
    let targets = [rig.pose(&rig.arkit_values(&reachable)), rig.pose(&Vec::from_iter(too_far))];
    let solver = Solver::new(&face, rig.rest().len(), &SETTINGS);
    let solved = solver.solve_runs(&[&targets, &targets[..1]]);

    assert_eq!(solved[1], solved[0][..1], "lanes do not affect one another");
    assert!(error(&face, &solved[0][0], &targets[0]) < 0.03 * MM);
    assert!(solved[0][1].iter().all(|value| (0.0..=1.0).contains(value)));
    assert_eq!(solved[0][1][rig.control_for("jawOpen").unwrap()], 1.0);
}

#[test]
fn an_unreachable_face_is_fitted_as_well_as_by_400_adam_steps_and_far_better_than_by_15() {
    let face = test_face();
    let target = |frame: u16| -> Vec<Vec3> {
        let wave = |rate: f32| 0.3 + 0.3 * (rate * f32::from(frame)).sin();
        let values = face.rig().arkit_values(&[("jawOpen", wave(0.7)), ("mouthFunnel", wave(0.4))]);
        let bend = |point: Vec3| Vec3::Y * (90.0 * point.x).sin() * wave(0.9) * MM;
        face.pose(&values).into_iter().map(|point| point + bend(point)).collect()
    };
    let targets = Vec::from_iter((0..37).map(target));
    let solver = Solver::new(&face, targets[0].len(), &SETTINGS);
    let mean_error = |solved: Vec<Vec<f32>>| {
        assert_eq!(solved.len(), targets.len());
        mean(solved.iter().zip(&targets).map(|(values, target)| error(&face, values, target)))
    };
    let newton = mean_error(solver.solve_clip(&targets));
    let [long, short] = [400, 15].map(|n| mean_error(solver.solve_by_gradient_steps(&targets, n)));
    assert!(newton < 1.02 * long && short > 1.5 * long, "{newton} {long} {short}");
}

#[test]
fn the_costs_gradient_matches_finite_differences() {
    let face = test_face();
    let target = face.pose(&face.rig().arkit_values(&[("jawOpen", 0.2)]));
    let solver = Solver::new(&face, target.len(), &SETTINGS);
    let (mut goal, mut trial) = (solver.goal(), Trial::new(solver.ranges.len()));
    goal.to_rest = 0.0;
    goal.set_targets([&target[..]; 3].into_iter());
    let jaw = face.rig().control_for("jawOpen").unwrap();
    trial.values[jaw].0[..3].copy_from_slice(&[0.49, 0.5, 0.51]);
    trial.evaluate(&solver.face, &goal, SOFTENING);
    let expected = (trial.cost.0[2] - trial.cost.0[0]) / 0.02;
    assert!((trial.gradient[jaw].0[1] / expected - 1.0).abs() < 1e-3);
}
