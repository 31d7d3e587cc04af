use crate::*;

const PROGRAM: &str = "[programs.p]\nrunning = true\noutputs = ['head/yaw']\nnodes.out = { type = 'output', path = 'head/yaw', of = ['n'] }\n";
const LOCK: &str = "channels.'propsrig/jawOpen'.locked = true\n";

#[test]
fn an_invalid_file_is_refused_on_loading_with_the_keys_path() {
    let clip = |channel: &str| {
        format!(
            "clips.c.tracks = [{{ channel = '{channel}', keyframes = [{{ time = 0, value = 1 }}] }}]"
        )
    };
    let cases = [
        (
            "controls = { a.drives.b = 1, b.drives.c = 1, c.drives.a = 1 }".into(),
            "a -> b -> c -> a",
        ),
        (
            "controls.'arkit/jawOpen'.drives.'poses/surprised/weight' = 1".into(),
            "poses/surprised/weight -> arkit/jawOpen",
        ),
        (
            format!("{PROGRAM}inputs = ['propsrig/head/rotation/y']\nnodes.n.type = 'time'"),
            "the program `p` -> head/yaw",
        ),
        (format!("{PROGRAM}nodes.n = {{ type = 'abs', of = ['out'] }}"), "p/n -> p/out"),
        ("controls.a.drives.'propsrig/jawOpn' = 1".into(), "Did you mean `propsrig/jawOpen`"),
        ("poses.a.values.jawOpen = 1".into(), "the pose `a` names `jawOpen`"),
        ("poses.a = { groups = ['none'], values = {} }".into(), "no group `none`"),
        ("channels.'propsrig/ear'.max = 1".into(), "`propsrig/ear`"),
        (clip("nothing"), "the clip `c` names `nothing`"),
        ("clips.c.file = 'gone.json'".into(), "gone.json"),
        ("controls.a.drives.'morph/jawOpen' = 1".into(), "the leaf `morph/jawOpen`"),
        ("poses.a.values.'material/skin/red' = 1".into(), "Use `propsrig/material/skin/red`"),
        (clip("transform/head/rotation/x"), "the leaf `transform/head/rotation/x`"),
        (
            format!("{LOCK}controls.a.drives.'propsrig/jawOpen' = 1"),
            "the control `a` writes `propsrig/jawOpen`, which is locked",
        ),
        (format!("{LOCK}poses.a.values.'propsrig/jawOpen' = 1"), "which is locked"),
        (format!("{LOCK}{}", clip("propsrig/jawOpen")), "which is locked"),
        (format!("{LOCK}channels.'propsrig/jawOpen'.speech = 1"), "which is locked"),
        (clip("speech/jawOpen"), "belongs to speech"),
        ("controls.a.drives.'life/blink' = 1".into(), "belongs to life"),
        ("controls.'propsrig/jawOpen' = {}".into(), "reserved for other keys"),
        ("controls.a = { min = 1, max = 0 }".into(), "`a` has the default 0"),
        ("controls.a.drives.'head/yaw' = nan".into(), "not finite"),
        (
            format!("{PROGRAM}nodes.n = {{ type = 'input', path = 'head/roll' }}"),
            "one of the program's `inputs`",
        ),
        (
            format!("{PROGRAM}nodes.n = {{ type = 'damp', of = [1] }}"),
            "[value, half-life in seconds]",
        ),
        ("controls.'life/blnk' = {}".into(), "Did you mean `life/blink`"),
        ("groups.expresion.blend = 'additive'".into(), "`expresion` has no pose"),
        ("channels.'rig/me/propsrig/jawOpen'.max = 0.1".into(), "Start it with propsrig/"),
        (clip("head/yaw").replace("value", "out_tangent = 1, value"), "Did you mean `outTangent`"),
        (format!("{PROGRAM}seconds = -1\nnodes.n.type = 'time'"), "above 0"),
        (PROGRAM.into(), "reads `n`"),
        (
            format!(
                "{PROGRAM}nodes.n.type = 'time'\n{}nodes.n.type = 'time'",
                PROGRAM.replace(".p]", ".q]")
            ),
            "belongs to the running program",
        ),
    ];
    for (text, words) in cases {
        let message =
            load_over(&ARKIT, &text).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(words), "{text}\n{message}");
    }
}

#[test]
fn a_host_cannot_write_a_leaf_a_source_or_nan() {
    for (path, value) in [
        ("morph/jawOpen", 1.0),
        ("speech/jawOpen", 1.0),
        ("life/blink", 1.0),
        ("head/yaw", f32::NAN),
        ("rig/you/head/yaw", 1.0),
    ] {
        assert!(write(&mut load(""), path, value).unwrap_err().to_string().contains(path));
    }
}
