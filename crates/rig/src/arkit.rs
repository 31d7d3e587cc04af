//! ARKit's 52 control names, and the ways in which rigs spell them.

#[rustfmt::skip]
pub const NAMES: [&str; 52] = [
    "eyeBlinkLeft", "eyeLookDownLeft", "eyeLookInLeft", "eyeLookOutLeft", "eyeLookUpLeft",
    "eyeSquintLeft", "eyeWideLeft",
    "eyeBlinkRight", "eyeLookDownRight", "eyeLookInRight", "eyeLookOutRight", "eyeLookUpRight",
    "eyeSquintRight", "eyeWideRight",
    "jawForward", "jawLeft", "jawRight", "jawOpen",
    "mouthClose", "mouthFunnel", "mouthPucker", "mouthLeft", "mouthRight",
    "mouthSmileLeft", "mouthSmileRight", "mouthFrownLeft", "mouthFrownRight",
    "mouthDimpleLeft", "mouthDimpleRight", "mouthStretchLeft", "mouthStretchRight",
    "mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper",
    "mouthPressLeft", "mouthPressRight", "mouthLowerDownLeft", "mouthLowerDownRight",
    "mouthUpperUpLeft", "mouthUpperUpRight",
    "browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight",
    "cheekPuff", "cheekSquintLeft", "cheekSquintRight", "noseSneerLeft", "noseSneerRight",
    "tongueOut",
];

/// The canonical ARKit name for a rig's spelling of it.
///
/// Case, separators and a prefix such as `blendShape1.` do not matter, and a side may be `Left`,
/// `_L` or a leading `L_`. Both halves of a split control (`cheekPuff_L`) give the same name.
pub fn canonical_name(name: &str) -> Option<&'static str> {
    let words: Vec<String> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
        .collect();
    let find = |joined: &str| NAMES.into_iter().find(|name| name.eq_ignore_ascii_case(joined));
    (0..words.len()).find_map(|start| {
        let joined = words[start..].concat();
        find(&joined).or_else(|| {
            [("l", "left"), ("r", "right")].into_iter().find_map(|(letter, side)| {
                let side_leads = [letter, side].contains(&words[start].as_str());
                let stem = (joined.strip_suffix(side).or(joined.strip_suffix(letter)))
                    .filter(|_| !side_leads)
                    .or(joined.get(words[start].len()..).filter(|_| side_leads))?;
                find(&format!("{stem}{side}")).or_else(|| find(stem))
            })
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_match() {
        let cases = [
            ("eyeBlink_L", Some("eyeBlinkLeft")),
            ("EyeBlinkRight", Some("eyeBlinkRight")),
            ("eye_blink_left", Some("eyeBlinkLeft")),
            ("Mouth Smile.R", Some("mouthSmileRight")),
            ("mouthSmileL", Some("mouthSmileLeft")),
            ("L_browDown", Some("browDownLeft")),
            ("blendShape1.jawOpen", Some("jawOpen")),
            ("A25_Jaw_Open", Some("jawOpen")),
            ("browInnerUp_R", Some("browInnerUp")),
            ("mouth_L", Some("mouthLeft")),
            ("mouthFunnel", Some("mouthFunnel")),
            ("mouthRollLower", Some("mouthRollLower")),
            ("viseme_aa", None),
            ("", None),
        ];
        for (name, expected) in cases {
            assert_eq!(canonical_name(name), expected, "{name}");
        }
        assert!(NAMES.iter().all(|&name| canonical_name(name) == Some(name)));
    }
}
