//! Writes a made-up `.dna` with a MetaHuman's sizes to the path given.

fn main() -> std::io::Result<()> {
    let path =
        std::env::args_os().nth(1).ok_or(std::io::Error::other("usage: stand_in OUT.dna"))?;
    std::fs::write(path, alive_synthetic::stand_in_metahuman())
}
