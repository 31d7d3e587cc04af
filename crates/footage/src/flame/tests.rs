//! Compares with `tools/make_flame.py`, which pickles a small model and poses it in NumPy.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::{FirstFrames, Source, list_clips};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/flame").join(name)
}

#[test]
fn a_runs_last_epoch_is_posed_as_numpy_poses_it_from_each_kind_of_model_file() {
    let (output, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = |run: &str, epoch: u32| {
        std::fs::create_dir_all(output.path().join(run)).unwrap();
        output.path().join(format!("{run}/tracked_flame_params_{epoch}.npz"))
    };
    std::fs::copy(fixture("parameters.npz"), file("a", 10)).unwrap();
    std::fs::write(file("a", 9), "an earlier epoch").unwrap();
    let find = || Source::find(output.path(), "a", None, &FirstFrames::new());
    let expected =
        NpzReader::open(&fixture("parameters.npz")).unwrap().point_sets("posed").unwrap();

    for name in ["python2.pkl", "protocol2.pkl", "protocol5.pkl", "model.npz"] {
        let mut cutter = Cutter::new(folder.path(), "4".parse().unwrap());
        let model = FlameModel::read(&fixture(name)).unwrap();
        find().unwrap().convert(Some(&model), &mut cutter, &|_, _| ()).unwrap();
        assert_eq!(cutter.finish().unwrap(), [9..11, 20..22]);
        let clips = list_clips(folder.path(), &FirstFrames::new()).unwrap();
        let posed = clips.iter().flat_map(|clip| clip.read().unwrap().frames.concat());
        assert!(posed.zip(expected.concat()).all(|(a, b)| a.distance(b) < 1e-6), "{name}");
    }
    std::fs::write(file("b", 0), "").unwrap();
    assert!(find().unwrap_err().to_string().contains("2 runs"));
}

#[test]
fn a_pickle_is_only_data_and_damage_gives_no_panic() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(1));
    let (path, created) = (folder.path().join("model.pkl"), folder.path().join("made"));
    let read = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        FlameModel::read(&path).map(drop).map_err(|error| error.to_string())
    };
    let folder_name = created.to_str().unwrap().as_bytes();
    let call = [b"\x80\x02cos\nmkdir\nU", &[folder_name.len() as u8][..], folder_name, b"\x85R."];
    assert!(read(&call.concat()).unwrap_err().contains("`v_template` is missing"));
    assert!(!created.exists());

    let intact = std::fs::read(fixture("python2.pkl")).unwrap();
    assert!(read(&intact[..intact.len() - 1]).unwrap_err().contains("cut short"));
    // The small arrays and their headers lie in the file's first bytes.
    let damaged = (0..2000).map(|_| {
        let mut bytes = intact.clone();
        bytes[rng.random_range(0..1500)] = rng.random();
        read(&bytes)
    });
    assert!(damaged.filter(Result::is_err).count() > 100);
}
