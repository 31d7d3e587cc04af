//! Tests a folder of lines, as a game would play them.

use crate::sandbox::{Json, Sandbox};

#[test]
fn a_folder_of_audio_is_performed_in_order_and_a_bad_file_does_not_stop_the_rest() {
    let sandbox = Sandbox::promoted().with_short_audio();
    for name in ["c10.wav", "c9.é.WAV", "guard/c9.wav", ".hidden/c1.wav"] {
        sandbox.write(&format!("my lines/{name}"), sandbox.bytes("footage/short.wav"));
    }
    ["c1.wav", "notes.txt", "._c9.wav"]
        .iter()
        .for_each(|name| sandbox.write(&format!("my lines/{name}"), "no sound"));
    let report = sandbox.run_json(1, "perform me 'my lines' -o out --format livelink");
    let results = report["performances"].items();
    assert!(results[0]["error"].string().contains("c1.wav: holds no sound"));
    assert!(report["failed"] == 1);
    assert_eq!(
        Vec::from_iter(results[1..].iter().map(|performance| &performance["out"])),
        ["out/c9.é.csv", "out/c10.csv", "out/guard/c9.csv"]
    );
    // The same audio gets other blinks under another name, and its seed repeats it.
    assert!(sandbox.bytes("out/guard/c9.csv") != sandbox.bytes("out/c10.csv"));
    let seed = &results[2]["life"]["seed"];
    sandbox.expect(0, &format!("perform me footage/short.wav -o one.csv --seed {seed}"));
    assert!(sandbox.bytes("one.csv") == sandbox.bytes("out/c10.csv"));

    sandbox.write("my lines/c10.mp3", "");
    sandbox.refuses("perform me 'my lines' -o out", &["c10.mp3", "c10.wav", "same name"]);
    sandbox.refuses("perform me profiles -o out", &["profiles", "no file"]);
}

#[test]
fn a_second_run_does_not_take_the_first_runs_output_for_lines() {
    let sandbox = Sandbox::promoted().with_short_audio();
    sandbox.write("lines/a.txt", "");
    sandbox.ffmpeg("-i footage/short.wav lines/a.flac");
    for out in ["lines/out", "lines/out", "lines", "lines"] {
        if out == "lines" {
            drop(std::fs::remove_dir_all(sandbox.path("lines/out")));
        }
        let report =
            sandbox.run_json(0, &format!("perform me lines -o {out} --format metahuman --fps 5"));
        assert_eq!(report["performances"].items().len(), 1, "{out}");
    }
}

#[test]
fn a_line_that_is_cut_in_a_word_starts_and_ends_at_rest() {
    let sandbox = Sandbox::promoted();
    let line = sandbox.samples("footage/line.wav");
    let loudest = (8000..line.len() - 8000).max_by(|&a, &b| line[a].total_cmp(&line[b])).unwrap();
    let controls = |samples: &[f32]| {
        alive_media::write_wav(&sandbox.path("a.wav"), samples).unwrap();
        sandbox.expect(0, "perform me a.wav -o a.npz --controls-only");
        Vec::from_iter(
            sandbox.npz("a.npz").matrix("controls").unwrap().outer_iter().map(|row| row.to_vec()),
        )
    };
    let (rest, frames) =
        (controls(&[0.0; 8000]).remove(0), controls(&line[loudest - 4000..loudest + 4000]));
    assert!(frames[0] == rest && frames[frames.len() - 1] == rest);
    assert!(frames.iter().any(|frame| frame.iter().zip(&rest).any(|(a, b)| (a - b).abs() > 0.1)));
    assert_eq!(sandbox.run_json(0, "perform me a.wav -o a.csv")["timecode_base"], 30);
}
