//! Guesses from a shape's name what it is for. A guess only decides what is tried first.

const VOWELS: [&str; 19] = [
    "aa", "ah", "a", "e", "ee", "i", "ih", "o", "oh", "oo", "u", "ou", "uw", "あ", "い", "う",
    "え", "お", "ao",
];
const LIP_SHAPES: [&str; 9] =
    ["pp", "mpb", "bmp", "kiss", "pucker", "smile", "frown", "sad", "funnel"];

/// Splits the name at separators and before capitals, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

/// Returns a rank, lowest first, if the name suggests an open mouth.
pub fn opener_rank(name: &str) -> Option<usize> {
    let is_letter_a = words(name) == ["a"]
        || (has_any(name, &["a"]) && has_any(name, &["mth", "mouth", "viseme", "v", "lip"]));
    let opens = |part: &str| has_any(name, &[part]) && has_any(name, &["open"]);
    [opens("jaw"), opens("mouth"), has_any(name, &["aa", "ah", "あ"]), is_letter_a]
        .iter()
        .position(|&is| is)
}

pub fn is_for_speech(name: &str) -> bool {
    opener_rank(name).is_some() || has_any(name, &VOWELS) || has_any(name, &LIP_SHAPES)
}

pub fn is_blink(name: &str) -> bool {
    let joined = words(name).concat();
    ["blink", "eyeclose", "eyesclose", "まばたき"].iter().any(|part| joined.contains(part))
}

pub fn is_jaw_bone(name: &str) -> bool {
    has_any(name, &["jaw", "mandible", "chin"]) && !has_any(name, &["upper", "end"])
}

pub fn is_eye_bone(name: &str) -> bool {
    has_any(name, &["eye", "eyeball"]) && !has_any(name, &["lid", "brow", "lash", "end"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn makers_names_are_understood() {
        let cases = [
            ("Jaw_Open", Some(0)),
            ("face.MouthOpen_h", Some(1)),
            ("viseme_aa", Some(2)),
            ("vrc.v_aa", Some(2)),
            ("Fcl_MTH_A", Some(3)),
            ("EyeOpen", None),
            ("FaceType_A", None),
            ("mouthSmile", None),
        ];
        for (name, rank) in cases {
            assert_eq!(opener_rank(name), rank, "{name}");
        }
        assert!(["LeyeClose_h", "Fcl_EYE_Close_R", "vrc.blink_left"].map(is_blink) == [true; 3]);
        assert!(is_eye_bone("CC_Base_L_Eye") && !is_eye_bone("EyeLid.L"));
    }
}
