//! Writes held-out frames of a creator beside their rig, for `tools/check_likeness.py`.
//!
//! usage: likeness ROOT CREATOR val|test OUT_FOLDER

use std::path::Path;

use alive_fit::Subset;
use alive_motion::held_out_portraits;
use alive_project::Root;

const FRAMES: usize = 24;
const NAMES: [&str; 4] = ["video", "rig", "outline", "bare"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, root, name, subset, out] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: likeness ROOT CREATOR val|test OUT_FOLDER".into());
    };
    let subset = [Subset::Val, Subset::Test].into_iter().find(|other| other.name() == subset);
    let creator = Root::new(Some(root.into())).creator(name.parse()?);
    std::fs::create_dir_all(out)?;
    let portraits =
        held_out_portraits(&creator, subset.ok_or("give val or test")?, FRAMES, (448, 512))?;
    for (index, portrait) in portraits.iter().enumerate() {
        for (picture, name) in portrait.0.iter().zip(NAMES) {
            picture.save(Path::new(out).join(format!("{index:02}-{name}.png")))?;
        }
    }
    Ok(())
}
