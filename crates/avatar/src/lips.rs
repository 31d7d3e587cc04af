//! Finds an avatar's lips, by what parts them.

use std::path::Path;

use alive_math::MM;
use alive_retarget::Lips;
use alive_rig::{Mapping, arkit};
use alive_rig_import::gltf_file::{Avatar, Drive};

use crate::AvatarError;
use crate::own::Wired;
use crate::placement::{place, place_drawn, search, search_drawn};

/// The jaw's weight at which lips are looked for.
const TRACING_WEIGHT: f32 = 0.3;
/// A shape named `jawOpen` that parts the lips less than this leaves the work to something else.
const MIN_JAW_GAP: f32 = 5.0 * MM;
const MAX_LISTED: usize = 3;

pub(crate) fn list(names: &[String]) -> String {
    match names.len() {
        0 => "none".into(),
        1..=MAX_LISTED => names.join(", "),
        count => format!("{} and {} more", names[..MAX_LISTED].join(", "), count - MAX_LISTED),
    }
}

pub(crate) fn jaw_drive(wired: &[Wired], weight: f32) -> Drive {
    let mut drive = Drive::default();
    wired
        .iter()
        .filter(|wired| wired.means("jawOpen"))
        .for_each(|wired| drive.add(&wired.drive, weight));
    drive
}

/// Tries the jaw that the mapping or the names give, and then everything else.
pub(crate) fn find_lips(
    path: &Path,
    avatar: &mut Avatar,
    wired: &mut [Wired],
    mapping: &Mapping,
    notes: &mut Vec<(&'static str, String)>,
) -> Result<Lips, AvatarError> {
    let mapped = mapping.iter().find(|(curve, _)| arkit::canonical_name(curve) == Some("jawOpen"));
    let mapped = mapped.map(|(_, targets)| targets).filter(|targets| !targets.is_empty());
    for wired in wired.iter_mut().filter(|_| mapped.is_some()) {
        match (
            mapped.is_some_and(|targets| targets.contains_key(&wired.control.name)),
            wired.means("jawOpen"),
        ) {
            (false, true) => wired.supersede(),
            (true, false) if mapped.is_some_and(|targets| targets.len() == 1) => {
                wired.control.arkit_alias = Some("jawOpen".into())
            }
            _ => {}
        }
    }
    let named = place(avatar, &jaw_drive(wired, TRACING_WEIGHT), 0.0);
    let gap = |lips: &Lips| {
        lips.mouth.shape(&avatar.offsets(&jaw_drive(wired, 1.0), &avatar.rest())).opening()
    };
    match (named, mapped) {
        (Some(Ok(lips)), _) if mapped.is_some() || gap(&lips) > MIN_JAW_GAP => return Ok(lips),
        (_, Some(targets)) => {
            let controls = list(&Vec::from_iter(targets.keys().cloned()));
            return place_drawn(avatar, &jaw_drive(wired, 1.0))
                .ok_or(AvatarError::MappedJaw { path: path.into(), controls });
        }
        _ => {}
    }
    let found = search(avatar, wired);
    if !matches!(found, Some(Ok(_)))
        && let Some(lips) = place_drawn(avatar, &jaw_drive(wired, 1.0))
    {
        return Ok(lips);
    }
    for jaw in wired.iter_mut().filter(|wired| wired.means("jawOpen")) {
        notes.push((
            "not used",
            format!("{}, which moves nothing that parts the lips", jaw.control.name),
        ));
        jaw.supersede();
    }
    let shapes = list(&Vec::from_iter(wired.iter().map(|wired| wired.control.name.clone())));
    match found {
        Some(Ok(lips)) => Ok(lips),
        Some(Err(cause)) => {
            search_drawn(avatar, wired).ok_or(AvatarError::Anatomy { path: path.into(), cause })
        }
        None => {
            search_drawn(avatar, wired).ok_or(AvatarError::NoOpener { path: path.into(), shapes })
        }
    }
}
