//! The facts that `inspect` collects. They are shown even if the file turns out to be unusable.

#[derive(Default)]
pub struct Findings {
    pub kind: &'static str,
    pub facts: Vec<(&'static str, String)>,
}

impl Findings {
    pub fn add(&mut self, name: &'static str, value: impl ToString) {
        self.facts.push((name, value.to_string()));
    }
}

pub(super) fn unrecognised(path: &std::path::Path) -> anyhow::Error {
    anyhow::anyhow!(
        "{}: is nothing that alive can inspect. Give a rig (.dna, .glb, .vrm), tracks (.npz), audio or \
         video, curves, a speech model's folder or a checkpoint",
        path.display()
    )
}
