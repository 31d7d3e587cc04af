//! A performer as a character: their face's own stack and life, and what set a control.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alive_animation::character::{Character, CharacterAsset, CharacterOptions};
use alive_controls::{Explanation, Key, Stack};
use alive_retarget::{Correspondence, Outline, RigAnatomy};
use alive_rig::{Face, Materials};

use super::{LifeOptions, LoadedModel, PerformOptions, SpeechAnimation};
use crate::plan::{Plan, Task};
use crate::profile::Profile;
use crate::steps::{COVER, read_habits};
use crate::{Error, JobState, Observer, Result, disk, materials};

pub struct ExplainRequest<'a> {
    /// A key's path, or the name of one of the rig's controls.
    pub control: &'a str,
    pub seconds: f64,
    /// Without one the face is silent.
    pub sound: Option<&'a Path>,
    pub options: &'a PerformOptions,
}

impl LoadedModel {
    pub fn face(&self) -> &Face {
        &self.parts.face
    }

    /// `None` for a release of format 1.
    pub(super) fn cover(&self) -> Result<Option<Correspondence>> {
        match self.release.as_ref().map(|release| release.join("rig").join(COVER)) {
            Some(path) => Ok(path.exists().then(|| Correspondence::load(&path)).transpose()?),
            None => Plan::open(&self.creator)?.cover().map(Some),
        }
    }

    /// `None` unless the rig is a glTF file.
    pub(super) fn look(&self) -> Result<Option<Materials>> {
        match &self.release {
            Some(release) => materials::load(&release.join("rig")),
            None => materials::of_profile(&Profile::read(&self.creator.profile())?),
        }
    }

    pub fn puppet(&self) -> Result<Arc<CharacterAsset>> {
        self.puppet_with(self.cover()?.as_ref(), self.look()?.as_ref())
    }

    pub(super) fn puppet_with(
        &self,
        cover: Option<&Correspondence>,
        look: Option<&Materials>,
    ) -> Result<Arc<CharacterAsset>> {
        let found = || RigAnatomy::of(self.face().rig()).ok().map(|anatomy| anatomy.mouth);
        let fits = |lips: &&Outline| {
            lips.upper
                .iter()
                .chain(&lips.lower)
                .flat_map(|own| own.corners)
                .all(|point| (point as usize) < self.face().rig().rest().len())
        };
        let lips = cover.map(Correspondence::rig_mouth).filter(fits).cloned().or_else(found);
        let habits = match &self.release {
            Some(release) => read_habits(&release.join("motion"))?,
            None => {
                let plan = Plan::open(&self.creator)?;
                let is_measured = plan.state(plan.job(Task::Life)) == JobState::Done;
                is_measured.then(|| plan.habits()).transpose()?.unwrap_or_default()
            }
        };
        Ok(CharacterAsset::new(self.face(), look, lips.as_ref(), habits.overrides()).into())
    }

    /// Where the creator's own stack is, if they have one.
    pub fn stack_file(&self) -> PathBuf {
        self.creator.folder().join("face.toml")
    }

    pub fn cast(&self, puppet: &Arc<CharacterAsset>, options: &LifeOptions) -> Result<Character> {
        let casting = CharacterOptions {
            name: self.creator.name.to_string(),
            stack: options.stack.clone().or(Some(self.stack_file()).filter(|path| path.exists())),
            scene: options.scene.clone(),
            seed: options.seed,
        };
        let mut character = Character::new(puppet.clone(), &casting)?;
        character.life.trace = options.trace.as_ref().map(|_| Vec::new());
        Ok(character)
    }

    /// Writes the default stack as the creator's own, unless they have one. Returns whether it did.
    pub fn write_stack(&self, puppet: &CharacterAsset) -> Result<bool> {
        let is_new = !self.stack_file().exists();
        if is_new {
            let _lock = self.creator.lock()?;
            disk::write(&self.stack_file(), puppet.stack_to_edit.as_bytes())?;
        }
        Ok(is_new)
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
            return Err(Error::AfterTheEnd {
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
