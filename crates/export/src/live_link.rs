//! Writes ARKit weights as the Live Link Face app does: in its CSV format, and in its packets.

use std::io::{self, Write};

use alive_files::hashes::hash_value;
use alive_rig::arkit;
use glam::{Vec2, Vec3};

use crate::arkit_frame::capitalised;
use crate::life::yaw_pitch_roll_degrees;
use crate::{ArkitFrame, IdleMotion};

const PACKET_VERSION: u8 = 6;

#[rustfmt::skip]
const ANGLES: [&str; 9] = [
    "HeadYaw", "HeadPitch", "HeadRoll",
    "LeftEyeYaw", "LeftEyePitch", "LeftEyeRoll",
    "RightEyeYaw", "RightEyePitch", "RightEyeRoll",
];

/// The number of frames in one second of timecode. Unreal accepts only 30 or 60.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimecodeBase {
    Thirty = 30,
    Sixty = 60,
}

impl TimecodeBase {
    /// Unreal takes the base to be 30 unless a frame number goes past 30.
    pub fn for_length(frames: usize, fps: f64) -> Self {
        if (frames as f64 - 1.0) / fps * 60.0 < 31.0 { Self::Thirty } else { Self::Sixty }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Thirty { "30" } else { "60" }
    }
}

/// Each frame has a value for each of [`arkit::NAMES`].
pub fn write_live_link(
    mut out: impl Write,
    frames: &[Vec<f32>],
    idle_motion: Option<IdleMotion>,
    fps: f64,
    base: TimecodeBase,
) -> io::Result<()> {
    // The app's header has `Right` first in two pairs, but its values have `Left` first. This
    // order suits programs that read by name and those that read by position.
    let names = arkit::NAMES.into_iter().map(capitalised);
    let names = Vec::from_iter(names.chain(ANGLES.map(String::from)));
    writeln!(out, "Timecode,BlendShapeCount,{}", names.join(","))?;
    for (index, frame) in (0u32..).zip(frames) {
        write!(out, "{},{}", timecode(f64::from(index) / fps, base), names.len())?;
        let radians = idle_motion.map_or([0.0; 9], |idle| {
            angles(idle.head_degrees(index as usize), idle.eyes[index as usize])
        });
        let mut values = frame.iter().copied().chain(radians);
        values.try_for_each(|value| write!(out, ",{value:.6}"))?;
        writeln!(out)?;
    }
    Ok(())
}

/// Returns the datagram of one frame, which Unreal shows as the Live Link subject of this name.
pub fn live_link_packet(frame: &ArkitFrame, subject: &str, number: u32, fps: f64) -> Vec<u8> {
    // Unreal keeps one subject for each device, so the device's UUID follows the subject's name.
    let hex = hash_value(&subject).to_uppercase();
    let device = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]).join("-");
    let mut packet = vec![PACKET_VERSION];
    for text in [&device, subject] {
        packet.extend((text.len() as u32).to_be_bytes().iter().chain(text.as_bytes()));
    }
    let denominator = if fps.fract() == 0.0 { 1 } else { 1001 };
    let numerator = (fps * f64::from(denominator)).round() as u32;
    packet.extend(
        [number, 0f32.to_bits(), numerator, denominator].map(u32::to_be_bytes).as_flattened(),
    );
    let angles = angles(yaw_pitch_roll_degrees(frame.head), frame.eyes);
    packet.push((frame.weights.len() + angles.len()) as u8);
    packet.extend(frame.weights.iter().chain(&angles).flat_map(|value| value.to_be_bytes()));
    packet
}

/// Returns the [`ANGLES`] in radians. The app's eye yaw is positive towards the face's right, and
/// its eye pitch is positive downwards. Ours are the opposite, as is our head roll.
fn angles(head: Vec3, [left, right]: [Vec2; 2]) -> [f32; 9] {
    [head.x, head.y, -head.z, -left.x, -left.y, 0.0, -right.x, -right.y, 0.0].map(f32::to_radians)
}

/// The digits after the decimal point are thousandths of a frame.
fn timecode(seconds: f64, base: TimecodeBase) -> String {
    let per_second = 1000 * base as u64;
    let thousandths = (seconds * per_second as f64).round() as u64;
    let (whole, fraction) = (thousandths / per_second, thousandths % per_second);
    let (hours, minutes, seconds) = (whole / 3600, whole / 60 % 60, whole % 60);
    format!("{hours:02}:{minutes:02}:{seconds:02}:{:02}.{:03}", fraction / 1000, fraction % 1000)
}

#[cfg(test)]
mod tests {
    use alive_footage::LiveLinkTake;

    use super::*;

    #[test]
    fn a_take_reads_back_at_any_rate_and_base() {
        let frames = Vec::from_iter(
            (0..200).map(|f| Vec::from_iter((0..52).map(|n| ((f * n) as f32).sin().abs()))),
        );
        for fps in [24e3 / 1001.0, 25.0, 30e3 / 1001.0, 30.0, 60.0] {
            for base in [TimecodeBase::Thirty, TimecodeBase::Sixty] {
                let file = tempfile::NamedTempFile::new().unwrap();
                write_live_link(io::BufWriter::new(&file), &frames, None, fps, base).unwrap();
                let take =
                    LiveLinkTake::read(file.path(), |name| arkit::canonical_name(name).is_some())
                        .unwrap();
                assert_eq!((take.rate.per_second(), take.base), (fps, f64::from(base as u32)));
                assert_eq!(take.names[14..18], ["JawForward", "JawLeft", "JawRight", "JawOpen"]);
                assert_eq!(take.frames().count(), 200);
                for (index, row) in take.frames() {
                    for (name, value) in take.names.iter().zip(row) {
                        let column = arkit::NAMES.iter().position(|n| n.eq_ignore_ascii_case(name));
                        assert!((value - frames[index as usize][column.unwrap()]).abs() < 1e-6);
                    }
                }
            }
        }
        assert_eq!(timecode(3661.51, TimecodeBase::Sixty), "01:01:01:30.600");
    }
}
