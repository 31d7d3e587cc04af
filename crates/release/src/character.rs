//! Builds a character (a face with a control stack and idle motion) from a model.

use std::path::Path;
use std::sync::Arc;

use alive_animation::character::{Character, CharacterAsset, CharacterOptions};
use alive_controls::{Explanation, Key, Stack};

use crate::event::Observer;
use crate::inference::SpeechAnimation;
use crate::model::LoadedModel;
use crate::perform::options::{IdleOptions, PerformOptions};
use crate::{ReleaseError, Result};

pub struct ExplainRequest<'a> {
    /// The path of a key in the control stack, or the name of one of the rig's controls.
    pub control: &'a str,
    pub seconds: f64,
    pub audio: Option<&'a Path>,
    pub options: &'a PerformOptions,
}

impl LoadedModel {
    /// Measures the face for idle motion. Any number of characters can share the result.
    pub fn character_asset(&self) -> Arc<CharacterAsset> {
        let bones = self.avatar.as_ref().and_then(|avatar| avatar.body_bones());
        let (materials, lips) = (self.materials.as_ref(), Some(self.correspondence.rig_mouth()));
        CharacterAsset::new(self.face(), materials, bones, lips, self.habits.overrides()).into()
    }

    pub fn character(
        &self,
        asset: &Arc<CharacterAsset>,
        options: &IdleOptions,
    ) -> Result<Character> {
        let character_options = CharacterOptions {
            name: self.creator.to_string(),
            stack: options
                .stack
                .clone()
                .or(self.control_stack_file.clone().filter(|path| path.exists())),
            scene: options.scene.clone(),
            seed: options.seed,
            seed_offset: options.seed_offset,
        };
        let mut character = Character::new(asset.clone(), &character_options)?;
        character.idle.trace = options.trace.as_ref().map(|_| Vec::new());
        Ok(character)
    }

    /// Simulates up to the frame nearest `request.seconds`, and explains the control's value there.
    /// Also returns the character, in its state at that frame.
    pub fn explain(
        &self,
        request: &ExplainRequest,
        observer: Observer,
    ) -> Result<(Explanation, Character)> {
        let ExplainRequest { control, seconds, audio, options } = *request;
        let idle = options.idle_motion.clone().unwrap_or_default();
        let mut character = self.character(&self.character_asset(), &idle)?;
        let key = self.find_key(control, character.mixer.stack())?;
        let frames = (seconds * options.rate.per_second()).round() as usize + 1;
        let mut speech = match audio {
            Some(audio) => self
                .inference(options.curves.as_deref(), observer)?
                .infer(audio, options, observer)?,
            None => SpeechAnimation {
                controls: vec![self.resting_controls(); frames],
                utterance_times: Vec::new(),
                driver_controls: Vec::new(),
                resting_frames: frames,
            },
        };
        if let Some(audio) = audio.filter(|_| speech.controls.len() < frames) {
            let seconds = options.rate.seconds(speech.controls.len() as u32 - 1);
            return Err(ReleaseError::AfterTheEnd { path: audio.into(), seconds });
        }
        speech.controls.truncate(frames);
        speech.add_idle_motion(&mut character, options.rate)?;
        Ok((character.explain(key), character))
    }

    /// Looks `name` up as a stack key, then as the end of a leaf's path, then as a rig control.
    fn find_key(&self, name: &str, stack: &Stack) -> Result<Key> {
        let rig = self.face().rig();
        let suffix = format!("/{}", alive_controls::canonical(name));
        let matches = |path: &str| format!("/{path}").ends_with(&suffix);
        let leaf = || stack.leaves.items.iter().position(|leaf| matches(&leaf.path));
        let fallback = || leaf().or_else(|| rig.control_for(name)).map(|leaf| stack.channel(leaf));
        Ok(stack.key(name, "the command").or_else(|error| fallback().ok_or(error))?)
    }
}
