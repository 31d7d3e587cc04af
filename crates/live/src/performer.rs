//! Turns a stream's controls into whole frames for other programs.

use alive_animation::character::Character;
use alive_export::ArkitFrame;
use alive_release::{IdleOptions, LoadedModel, StandIn};
use alive_retarget::{ControlSet, Refitter};
use glam::Quat;

use crate::{LipFrame, Result};

pub struct Performer<'a> {
    stand_in: Option<&'a StandIn>,
    character: Option<Character>,
    refitter: Refitter,
}

/// Returns the character's last step. `refitter` must be for its face, and for ARKit.
pub fn arkit_frame(character: &Character, refitter: &mut Refitter) -> ArkitFrame {
    let state = character.state();
    let [head, _] = character.asset().body_rig.transforms(&state.body_pose);
    ArkitFrame {
        weights: refitter.next(&state.controls),
        head: Quat::from_mat3a(&head.matrix3),
        eyes: state.eyes,
    }
}

impl<'a> Performer<'a> {
    /// With `stand_in`, the weights suit that rig. Without `life`, only the mouth moves.
    pub fn new(
        model: &LoadedModel,
        stand_in: Option<&'a StandIn>,
        life: Option<&IdleOptions>,
    ) -> Result<Self> {
        let model = stand_in.map_or(model, |stand_in| &stand_in.model);
        let character =
            life.map(|options| model.character(&model.character_asset(), options)).transpose()?;
        let face = character.as_ref().map_or(model.face(), |character| &character.asset().face);
        let refitter = Refitter::new(face, &model.correspondence, ControlSet::Arkit);
        Ok(Self { stand_in, character, refitter })
    }

    /// The frames must come in the order of their times.
    pub fn perform(&mut self, frame: LipFrame) -> Result<ArkitFrame> {
        let controls = match self.stand_in {
            Some(stand_in) => stand_in.transfer.apply(&[frame.controls]).remove(0),
            None => frame.controls,
        };
        let Some(character) = &mut self.character else {
            let weights = self.refitter.next(&controls);
            return Ok(ArkitFrame { weights, head: Quat::IDENTITY, eyes: Default::default() });
        };
        character.idle.follow_stream(frame.is_speaking);
        character.step(frame.seconds, &controls).map_err(alive_release::ReleaseError::from)?;
        Ok(arkit_frame(character, &mut self.refitter))
    }
}
