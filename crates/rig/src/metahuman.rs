//! MetaHuman's control names, for use without a `.dna` file. Sliders on its face board (the GUI)
//! drive *raw* controls, which deform the face. A *stem* is a raw control's name minus its prefix.

use std::sync::LazyLock;

const PREFIX: &str = "CTRL_expressions";

/// The stems in file order. `*` expands to `L` and `R`, and `[a|b]` to each of its choices.
const EXPRESSIONS: &str = "
    brow[Down|Lateral|RaiseIn|RaiseOuter]* earUp*
    eye[Blink|LidPress|Widen|SquintInner|CheekRaise|FaceScrunch|UpperLidUp|Relax]*
    eyeLowerLid[Up|Down]* eyeLook[Up|Down|Left|Right]* eyePupil[Wide|Narrow]*
    eyeParallelLookDirection eyelashes[Up|Down][IN|OUT]*
    nose[Wrinkle|WrinkleUpper]* noseNostril[Depress|Dilate|Compress]* noseNasolabialDeepen*
    mouth[CheekSuck|CheekBlow|LipsBlow]* mouth[Left|Right|Up|Down]
    mouth[UpperLipRaise|LowerLipDepress|CornerPull|Stretch|StretchLipsClose|Dimple|CornerDepress]*
    mouth[Press|LipsPurse|LipsTowards|Funnel|LipsTogether][U|D]* mouth[Upper|Lower]LipBite*
    mouthLipsTighten[U|D]* mouthLipsPress* mouthSharpCornerPull*
    mouthSticky[U|D][C|INL|INR|OUTL|OUTR] mouthLipsSticky*Ph[1|2|3]
    mouthLips[Push|Pull|Thin|Thick|ThinInward|ThickInward][U|D]* mouthCorner[Sharpen|Rounder][U|D]*
    mouth[Upper|Lower]LipTowardsTeeth* mouth[Upper|Lower]LipShift[Left|Right]
    mouth[Upper|Lower]LipRoll[In|Out]* mouthCorner[Up|Down|Wide|Narrow]*
    jaw[Open|Left|Right|Fwd|Back] jaw[Clench|ChinRaiseD|ChinRaiseU|ChinCompress]* jawOpenExtreme
    neckStretch* neckSwallowPh[1|2|3|4] neckMastoidContract* neck[Throat|Digastric][Down|Up]
    neckThroat[Exhale|Inhale] teeth[Up|Down|Left|Right|Fwd|Back][U|D]
    tongue[Up|Down|Left|Right|Out|In|BendUp|BendDown|TwistLeft|TwistRight]
    tongueTip[Up|Down|Left|Right] tongue[Wide|Narrow|Press|Roll|Thick|Thin]";
const QUATERNIONS: &str = "[neck_01|neck_02|head].q[x|y|z|w]";

/// The speech model's sliders in output order. Each line has a slider, the raw control that its
/// positive values drive, and optionally the one that its negative values drive.
const SPEECH_CURVES: &str = "
    *_brow_down.ty browDown*
    *_brow_lateral.ty browLateral*
    *_brow_raiseIn.ty browRaiseIn*
    *_brow_raiseOut.ty browRaiseOuter*
    *_eye_blink.ty eyeBlink* eyeWiden*
    *_eye_squintInner.ty eyeSquintInner*
    *_eye_cheekRaise.ty eyeCheekRaise*
    *_nose.ty noseWrinkle* noseNostrilDepress*
    *_nose.tx noseNostrilDilate* noseNostrilCompress*
    *_nose_nasolabialDeepen.ty noseNasolabialDeepen*
    C_mouth.tx mouthLeft mouthRight
    *_mouth_upperLipRaise.ty mouthUpperLipRaise*
    *_mouth_lowerLipDepress.ty mouthLowerLipDepress*
    *_mouth_cornerPull.ty mouthCornerPull*
    *_mouth_stretch.ty mouthStretch*
    *_mouth_dimple.ty mouthDimple*
    *_mouth_cornerDepress.ty mouthCornerDepress*
    *_mouth_purseU.ty mouthLipsPurseU*
    *_mouth_purseD.ty mouthLipsPurseD*
    *_mouth_towardsU.ty mouthLipsTowardsU*
    *_mouth_towardsD.ty mouthLipsTowardsD*
    *_mouth_funnelU.ty mouthFunnelU*
    *_mouth_funnelD.ty mouthFunnelD*
    *_mouth_lipsTogetherU.ty mouthLipsTogetherU*
    *_mouth_lipsTogetherD.ty mouthLipsTogetherD*
    *_mouth_lipBiteU.ty mouthUpperLipBite*
    *_mouth_lipBiteD.ty mouthLowerLipBite*
    *_mouth_sharpCornerPull.ty mouthSharpCornerPull*
    *_mouth_pushPullU.ty mouthLipsPushU* mouthLipsPullU*
    *_mouth_pushPullD.ty mouthLipsPushD* mouthLipsPullD*
    *_mouth_cornerSharpnessU.ty mouthCornerSharpenU* mouthCornerRounderU*
    *_mouth_cornerSharpnessD.ty mouthCornerSharpenD* mouthCornerRounderD*
    *_mouth_lipsRollU.ty mouthUpperLipRollIn* mouthUpperLipRollOut*
    *_mouth_lipsRollD.ty mouthLowerLipRollIn* mouthLowerLipRollOut*
    C_jaw.ty jawOpen
    C_jaw.tx jawRight jawLeft
    C_jaw_fwdBack.ty jawBack jawFwd
    *_jaw_ChinRaiseD.ty jawChinRaiseD*
    C_tongue_move.ty tongueUp tongueDown
    C_tongue_move.tx tongueLeft tongueRight
    C_tongue_inOut.ty tongueIn tongueOut
    C_tongue_tipMove.ty tongueTipUp tongueTipDown
    C_tongue_tipMove.tx tongueTipLeft tongueTipRight
    C_tongue_wideNarrow.ty tongueWide tongueNarrow
    C_tongue_press.ty tonguePress
    C_tongue_roll.ty tongueRoll
    C_tongue_thickThin.ty tongueThick tongueThin";

/// Each ARKit control, and the raw controls that together make about the same shape. A weight
/// other than 1 follows a colon. Controls after a `+` are borrowed from other shapes, or are minor.
const FROM_ARKIT: &str = "
    eyeBlink* eyeBlink*
    eyeSquint* eyeSquintInner*
    eyeWide* eyeWiden*
    eyeLookUp* eyeLookUp*
    eyeLookDown* eyeLookDown*
    eyeLookInLeft eyeLookRightL
    eyeLookInRight eyeLookLeftR
    eyeLookOutLeft eyeLookLeftL
    eyeLookOutRight eyeLookRightR
    jawOpen jawOpen
    jawForward jawFwd
    jawLeft jawLeft
    jawRight jawRight
    mouthClose mouthLipsTogether[U|D]*
    mouthFunnel mouthFunnel[U|D]*
    mouthPucker mouthLipsPurse[U|D]* mouthLipsTowards[U|D]*:0.41 + mouthFunnel[U|D]*:0.75
    mouthLeft mouthLeft
    mouthRight mouthRight
    mouthSmile* mouthCornerPull*
    mouthFrown* mouthCornerDepress*
    mouthDimple* mouthDimple*
    mouthStretch* mouthStretch*
    mouthRollLower mouthLowerLipRollIn* + mouthUpperLipRollIn*:0.5
    mouthRollUpper mouthUpperLipRollIn*
    mouthShrugLower jawChinRaiseD*
    mouthShrugUpper jawChinRaiseU*
    mouthPress* mouthPress[U|D]*
    mouthLowerDown* mouthLowerLipDepress*
    mouthUpperUp* mouthUpperLipRaise*
    browDown* browDown*
    browInnerUp browRaiseIn* + browLateral*
    browOuterUp* browRaiseOuter* + browRaiseIn*
    cheekPuff mouthCheekBlow* + mouthLipsBlow*
    cheekSquint* eyeCheekRaise*
    noseSneer* noseWrinkle*
    tongueOut tongueOut:0.77 + tongueDown:0.83 tongueWide:0.63 tongueRoll:0.25";

/// A slider on the face board, with the stems of the raw controls that it drives.
pub struct SpeechCurve {
    pub name: String,
    pub positive: String,
    pub negative: Option<String>,
}

/// An ARKit shape as weighted stems of raw controls.
pub struct ArkitShape {
    pub name: String,
    /// The shape's own controls, from which its weight is read back.
    pub own: Vec<(String, f32)>,
    pub others: Vec<(String, f32)>,
}

impl ArkitShape {
    pub fn weight_of(&self, stem: &str) -> Option<f32> {
        let mut parts = self.own.iter().chain(&self.others);
        parts.find(|(other, _)| other.eq_ignore_ascii_case(stem)).map(|(_, weight)| *weight)
    }
}

/// The 263 raw controls, as a DNA file spells them.
pub fn raw_names() -> Vec<String> {
    let expressions = EXPRESSIONS.split_whitespace().flat_map(expand);
    expressions.map(|stem| raw_name(&stem)).chain(expand(QUATERNIONS)).collect()
}

pub fn raw_name(stem: &str) -> String {
    format!("{PREFIX}.{stem}")
}

/// Returns a raw control's stem in lower case. The prefix may end in `.` or, in Unreal, in `_`.
pub fn stem(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    Some(name.strip_prefix(&PREFIX.to_lowercase())?.strip_prefix(['.', '_'])?.into())
}

/// The rest value of a component of a neck joint's quaternion, or `None` for any other name.
pub fn quaternion_rest(name: &str) -> Option<f32> {
    let part = name.rsplit_once(".q")?.1;
    ["x", "y", "z", "w"].contains(&part).then_some(f32::from(part == "w"))
}

pub fn speech_curves() -> &'static [SpeechCurve] {
    static CURVES: LazyLock<Vec<SpeechCurve>> = LazyLock::new(|| {
        let curve = |line: String| {
            let mut words = line.split_whitespace().map(String::from);
            Some(SpeechCurve {
                name: format!("CTRL_{}", words.next()?),
                positive: words.next()?,
                negative: words.next(),
            })
        };
        let sides = |line: &str| {
            let count = 1 + usize::from(line.contains('*'));
            Vec::from_iter(["L", "R"][..count].iter().map(|side| line.replace('*', side)))
        };
        SPEECH_CURVES.lines().flat_map(sides).filter_map(curve).collect()
    });
    &CURVES
}

pub fn arkit_to_raw() -> &'static [ArkitShape] {
    static SHAPES: LazyLock<Vec<ArkitShape>> = LazyLock::new(|| {
        let weighted = |word: &str| {
            let (pattern, weight) = word.split_once(':').unwrap_or((word, "1"));
            let weight: f32 = weight.parse().expect("the table has numbers");
            expand(pattern).into_iter().map(move |stem| (stem, weight))
        };
        let shape = |name: String, raw: &str| {
            let (own, others) = raw.split_once('+').unwrap_or((raw, ""));
            let [own, others] =
                [own, others].map(|words| words.split_whitespace().flat_map(weighted).collect());
            ArkitShape { name, own, others }
        };
        let shapes = |(arkit, raw): (&str, &str)| match arkit.strip_suffix('*') {
            Some(stem) => Vec::from(
                ["Left", "Right"]
                    .map(|side| shape(format!("{stem}{side}"), &raw.replace('*', &side[..1]))),
            ),
            None => vec![shape(arkit.into(), raw)],
        };
        FROM_ARKIT.lines().filter_map(|line| line.trim().split_once(' ')).flat_map(shapes).collect()
    });
    &SHAPES
}

fn expand(pattern: &str) -> Vec<String> {
    let pattern = pattern.replace('*', "[L|R]");
    let parts =
        pattern.split_once('[').and_then(|(head, rest)| Some((head, rest.split_once(']')?)));
    let Some((head, (choices, tail))) = parts else { return vec![pattern] };
    choices.split('|').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::arkit;

    #[test]
    fn the_tables_have_the_known_sizes_and_name_only_real_controls() {
        let raw = BTreeSet::from_iter(raw_names());
        let driven = speech_curves().iter().flat_map(|c| c.negative.iter().chain([&c.positive]));
        assert_eq!((raw.len(), speech_curves().len(), driven.clone().count()), (263, 81, 109));
        let mapped = arkit_to_raw()
            .iter()
            .flat_map(|shape| shape.own.iter().chain(&shape.others))
            .map(|(stem, _)| stem);
        assert!(driven.chain(mapped).all(|stem| raw.contains(&raw_name(stem))));
        let names = BTreeSet::from_iter(arkit_to_raw().iter().map(|shape| shape.name.as_str()));
        assert_eq!(names, BTreeSet::from(arkit::NAMES));
    }
}
