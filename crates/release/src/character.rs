//! A performer as a character: their face's own stack and life, and what set a control.

use std::path::Path;
use std::sync::Arc;

use alive_animation::character::{Character, CharacterAsset, CharacterOptions};
use alive_controls::{Explanation, Key, Stack};
use alive_rig::Materials;

use crate::event::Observer;
use crate::inference::SpeechAnimation;
use crate::model::LoadedModel;
use crate::perform::options::{LifeOptions, PerformOptions};
use crate::{ReleaseError, Result};

pub struct ExplainRequest<'a> {
    /// A key's path, or the name of one of the rig's controls.
    pub control: &'a str,
    pub seconds: f64,
    /// Without one the face is silent.
    pub sound: Option<&'a Path>,
    pub options: &'a PerformOptions,
}

impl LoadedModel {
    /// Measures the face for idle motion. Any number of characters can share the result.
    pub fn puppet(&self) -> Result<Arc<CharacterAsset>> {
        Ok(self.puppet_with(self.materials()?.as_ref()))
    }

    pub(crate) fn puppet_with(&self, materials: Option<&Materials>) -> Arc<CharacterAsset> {
        let lips = Some(self.correspondence.rig_mouth());
        CharacterAsset::new(self.face(), materials, lips, self.habits.overrides()).into()
    }

    pub fn cast(&self, puppet: &Arc<CharacterAsset>, options: &LifeOptions) -> Result<Character> {
        let casting = CharacterOptions {
            name: self.creator.to_string(),
            stack: options.stack.clone().or(self.stack_file.clone().filter(|path| path.exists())),
            scene: options.scene.clone(),
            seed: options.seed,
        };
        let mut character = Character::new(puppet.clone(), &casting)?;
        character.life.trace = options.trace.as_ref().map(|_| Vec::new());
        Ok(character)
    }

    /// With the character as it is in the frame nearest to that time.
    pub fn explain(
        &self,
        request: &ExplainRequest,
        observer: Observer,
    ) -> Result<(Explanation, Character)> {
        let ExplainRequest { control, seconds, sound, options } = *request;
        let mut character =
            self.cast(&self.puppet()?, &options.life.clone().unwrap_or_default())?;
        let key = self.key_of(control, character.device.stack())?;
        let frames = (seconds * options.rate.per_second()).round() as usize + 1;
        let mut acted = match sound {
            Some(sound) => {
                self.voice(options.curves.as_deref(), observer)?.act(sound, options, observer)?
            }
            None => SpeechAnimation {
                controls: vec![self.resting_controls(); frames],
                phrases: Vec::new(),
                driver_alone: Vec::new(),
                resting_frames: frames,
            },
        };
        if let Some(sound) = sound.filter(|_| acted.controls.len() < frames) {
            return Err(ReleaseError::AfterTheEnd {
                path: sound.into(),
                seconds: options.rate.seconds(acted.controls.len() as u32 - 1),
            });
        }
        acted.controls.truncate(frames);
        acted.live(&mut character, options.rate)?;
        Ok((character.explain(key), character))
    }

    fn key_of(&self, name: &str, stack: &Stack) -> Result<Key> {
        let rig = self.face().rig();
        let ending = format!("/{}", alive_controls::canonical(name));
        let leaf = || {
            stack
                .leaves
                .all
                .iter()
                .position(|leaf| format!("/{}", leaf.path).ends_with(&ending))
                .or_else(|| rig.control_for(name))
        };
        Ok(stack
            .key(name, "the command")
            .or_else(|error| leaf().map(|leaf| stack.channel(leaf)).ok_or(error))?)
    }
}
