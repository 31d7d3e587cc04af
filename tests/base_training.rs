//! Tests `alive base train`, on videos that the shipped base renders.

use crate::sandbox::{Json, Sandbox};

const TRAIN: &str = "base train people --driver spectral";
const LINES: [&str; 3] = [
    "My father put a map by the palm, and Bob bought a bar. Maybe we can meet at five, before the ferry moves away from the bay",
    "A big black bear ate a pile of apples. Mama was happy about that, but papa was mad, and he marched out of the barn at once",
    "Five brave boys made a boat from a barrel. They paddled it past the farm and the mill, and came home by supper time at last",
];

#[test]
fn what_cannot_be_trained_on_is_refused_before_any_tracking() {
    let sandbox = Sandbox::empty();
    sandbox.refuses(&format!("{TRAIN} -o a.safetensors"), &["people"]);
    sandbox.write("people/notes.txt", "");
    sandbox.refuses(
        &format!("{TRAIN} -o a.safetensors"),
        &["people", "no file with a video extension"],
    );
    sandbox.ffmpeg("-f lavfi -i nullsrc=s=32x32:d=1 -f lavfi -i anullsrc -t 1 people/quiet.mp4");
    sandbox.write("mine.safetensors", "weights");
    for (flags, words) in [
        ("-o a.bin", ".safetensors"),
        ("-o mine.safetensors", "would be lost"),
        ("-o a.safetensors --hold-out 1", "Lower --hold-out"),
        ("-o a.safetensors --in-sync ann", "\"ann\""),
        ("-o a.safetensors", "none of its videos"),
    ] {
        sandbox.refuses(&format!("{TRAIN} {flags}"), &[words]);
    }
    assert!(
        sandbox.run(&format!("{TRAIN} -o a.safetensors")).stderr.contains("quiet.mp4: is silent")
    );
}

#[test]
#[ignore = "needs ffmpeg and Python, and installs MediaPipe"]
fn mediapipe_and_a_folder_of_videos_make_a_base_that_speaks() {
    let sandbox = Sandbox::empty();
    sandbox.write("people/b/notes.txt", "");
    for (index, (voice, line)) in ["en-us", "en+f3", "en+m3"].iter().zip(LINES).enumerate() {
        sandbox.say(voice, line, &format!("{index}.wav"));
        sandbox.expect(
            0,
            &format!("lipsync {index}.wav --driver spectral --fps 25 --height 240 -o {index}.mp4"),
        );
    }
    let mix = |picture: &str, sound: &str, name: &str| {
        sandbox.ffmpeg(&format!("{picture} {sound} -map 0:v -map 1:a -shortest people/{name}.mp4"))
    };
    mix("-i 0.mp4", "-i 0.wav", "a");
    mix("-i 1.mp4", "-itsoffset 0.2 -i 1.wav", "b/late");
    mix("-i 2.mp4", "-i 2.wav", "c");
    mix("-i 0.mp4", "-i 2.wav", "dubbed");
    mix("-f lavfi -i testsrc=s=64x64:d=2", "-i 0.wav", "faceless");

    let train = format!("{TRAIN} -o own.safetensors --steps 160 --hold-out 1 --in-sync a");
    let report = sandbox.run_json(0, &train);
    let lags =
        Vec::from_iter(report["videos"].items().iter().map(|video| video["lag_ms"].number()));
    assert!(lags.len() == 3 && lags[0] == 0.0 && (lags[1] - 200.0).abs() <= 20.0, "{report}");
    let skipped = report["skipped"].items();
    assert!(skipped[0].string().contains("dubbed.mp4: is out of sync"), "{report}");
    assert!(skipped[1].string().contains("faceless.mp4: shows no face"), "{report}");
    assert!(report["people"] == 2 && report["scores"]["opening_r"].number() > 0.4, "{report}");
    assert_eq!(
        sandbox.run_json(0, "lipsync 0.wav --base own.safetensors -o a.csv")["resting_frames"],
        0
    );

    // A second run needs no tracker, and gives the same model.
    let first = sandbox.bytes("own.safetensors");
    std::fs::remove_file(sandbox.path("people/faceless.mp4")).unwrap();
    assert!(
        sandbox
            .command(&train)
            .env("ALIVE_TRACKER_PYTHON", "missing")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(sandbox.bytes("own.safetensors") == first);
}
