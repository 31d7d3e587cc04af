//! One step of a living face: the scene, life, the stack, the eyes' aim and the lips' guard.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alive_controls::{Cause, Device, Explanation, Key, Sources, Stack, StackFile};
use alive_rig::{BodyPose, FacePose};
use glam::Vec2;

use crate::character::asset::parsed;
use crate::character::director::Director;
use crate::character::files::read_toml;
use crate::character::life_keys::LifeKeys;
use crate::character::scene::Scene;
use crate::character::{CharacterAsset, CharacterError};
use crate::life::{Frame, Life, Overrides, Settings};

/// What makes one character of a puppet.
#[derive(Clone, Debug, Default)]
pub struct CharacterOptions {
    /// Its `faceId`.
    pub name: String,
    /// The face's own file, over the default stack.
    pub stack: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    /// Instead of the scene's, or 0.
    pub seed: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub seconds: f64,
    /// One value for each of the rig's controls.
    pub controls: Vec<f32>,
    pub bearing: BodyPose,
    /// The yaw and pitch of the left and the right eye, in the head.
    pub eyes: [Vec2; 2],
    pub life: Frame,
}

pub struct Character {
    pub device: Device,
    pub life: Life,
    pub seed: u64,
    /// What it would use and has not, each of which is skipped.
    pub missing: Vec<String>,
    puppet: Arc<CharacterAsset>,
    keys: LifeKeys,
    director: Director,
    scene: PathBuf,
    firm: Vec<f32>,
    lips: FacePose,
    moment: Moment,
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

impl Character {
    pub fn new(
        puppet: Arc<CharacterAsset>,
        casting: &CharacterOptions,
    ) -> Result<Self, CharacterError> {
        let stack_path = casting.stack.clone().unwrap_or("the default stack".into());
        let scene_path = casting.scene.clone().unwrap_or_default();
        let file: StackFile<Overrides> =
            casting.stack.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let scene: Scene = casting.scene.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let mut settings = Settings::default();
        for (overrides, path) in [
            (&puppet.habits, Path::new("the checkpoint")),
            (&file.life, &stack_path),
            (&scene.life, &scene_path),
        ] {
            settings = settings.with(overrides).map_err(CharacterError::blaming(path))?;
        }

        let stack = file.over(parsed(&puppet.default_stack)).and_then(|file| {
            Stack::new(&casting.name, puppet.leaves.clone(), &file, folder_of(&stack_path))
        });
        let mut stack = stack.map_err(CharacterError::blaming(&stack_path))?;
        let director = scene
            .director(&mut stack, folder_of(&scene_path))
            .map_err(CharacterError::blaming(&scene_path))?;
        let (keys, mut missing) = (LifeKeys::of(&stack), LifeKeys::missing(&stack, settings.body));
        missing.extend(
            (!puppet.eyes.are_measured()).then(|| "eyeballs to measure the gaze on".into()),
        );
        missing.extend(puppet.lips.is_none().then(|| "lips to keep shut".into()));
        let (morphs, device) = (
            stack.leaves.morphs,
            Device::new(stack).map_err(CharacterError::blaming(&stack_path))?,
        );

        let seed = casting.seed.or(scene.seed).unwrap_or(0);
        let mut life = Life::new(settings, puppet.eyes.limits(), seed);
        life.is_ambient = casting.scene.is_none() || scene.ambient;
        Ok(Self {
            firm: vec![0.0; morphs],
            lips: FacePose::default(),
            moment: Moment { controls: vec![0.0; morphs], ..Default::default() },
            scene: scene_path,
            device,
            life,
            seed,
            missing,
            puppet,
            keys,
            director,
        })
    }

    /// Goes on to a later time. `speech` has the speech model's value for each of the rig's controls.
    ///
    /// Only a scene can make it fail.
    pub fn step(&mut self, seconds: f64, speech: &[f32]) -> Result<&Moment, CharacterError> {
        let Self { device, life, puppet, keys, director, firm, moment, .. } = self;
        device.advance(seconds - moment.seconds);
        moment.seconds = seconds;
        director.device.direct(device, seconds).map_err(CharacterError::blaming(&self.scene))?;
        device.feed_speech(speech);
        device.resolve(Sources::Firm);
        let morphs = firm.len();
        firm.copy_from_slice(&device.leaves()[..morphs]);

        device.resolve(Sources::All);
        life.set_conversation(keys.conversation(device));
        let target = keys.gaze_target(device);
        moment.life = life.sample_directed(seconds, |life| director.life.direct(life, target));
        keys.publish(&moment.life, device);
        device.resolve(Sources::All);

        // The eyes are aimed last, from wherever all the sources together have put the head.
        puppet.leaves.read_bearing(device.leaves(), &mut moment.bearing);
        let [head, _] = puppet.figure.places(&moment.bearing);
        let in_head = head.inverse().transform_point3(puppet.between_eyes() + moment.life.gaze);
        keys.aim(
            [0, 1].map(|eye| puppet.aims.asked(eye, in_head - puppet.eyes.centres[eye])),
            device,
        );
        device.resolve(Sources::All);

        puppet.leaves.read_bearing(device.leaves(), &mut moment.bearing);
        moment.controls.copy_from_slice(&device.leaves()[..morphs]);
        moment.eyes = puppet.eyes.angles(&moment.controls);
        if let Some(lips) = &puppet.lips {
            lips.keep_shut(firm, &mut moment.controls, device.stack().keys(), &mut self.lips);
        }
        Ok(moment)
    }

    /// Those of the scene whose time has not come.
    pub fn cues_left(&self) -> usize {
        self.director.life.left() + self.director.device.left()
    }

    pub fn moment(&self) -> &Moment {
        &self.moment
    }

    pub fn puppet(&self) -> &Arc<CharacterAsset> {
        &self.puppet
    }

    /// As of the last step.
    pub fn explain(&self, key: Key) -> Explanation {
        let mut all = self.device.explain(key);
        let control = (0..self.firm.len()).find(|&leaf| self.device.stack().channel(leaf) == key);
        if let Some(value) =
            control.map(|own| self.moment.controls[own]).filter(|&value| value != all.value)
        {
            all.causes.push(Cause {
                by: "keeping the lips shut".into(),
                amount: value - all.value,
                from: Vec::new(),
            });
            all.value = value;
        }
        all
    }
}
