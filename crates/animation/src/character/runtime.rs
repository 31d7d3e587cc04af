//! Steps a character: its scene, idle motion, control stack, eye aim and lip guard.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alive_controls::{Cause, Device, Explanation, Key, Sources, Stack, StackFile};
use alive_rig::{BodyPose, FacePose};
use glam::Vec2;

use crate::character::asset::parse_default_stack;
use crate::character::director::Director;
use crate::character::files::read_toml;
use crate::character::life_keys::LifeKeys;
use crate::character::scene::Scene;
use crate::character::{CharacterAsset, CharacterError};
use crate::life::{Frame, Life, Overrides, Settings};

/// The settings that distinguish characters that share an asset.
#[derive(Clone, Debug, Default)]
pub struct CharacterOptions {
    /// The character's `faceId`.
    pub name: String,
    /// A stack file that overrides the default stack.
    pub stack: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    /// Overrides the scene's seed. The default is 0.
    pub seed: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub seconds: f64,
    /// One value for each of the rig's controls.
    pub controls: Vec<f32>,
    pub body_pose: BodyPose,
    /// The yaw and pitch of the left and the right eye, relative to the head.
    pub eyes: [Vec2; 2],
    pub life: Frame,
}

pub struct Character {
    pub device: Device,
    pub life: Life,
    pub seed: u64,
    /// The features that the face lacks. Idle motion skips them.
    pub missing: Vec<String>,
    asset: Arc<CharacterAsset>,
    keys: LifeKeys,
    director: Director,
    scene: PathBuf,
    articulation: Vec<f32>,
    lips: FacePose,
    moment: Moment,
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

impl Character {
    pub fn new(
        asset: Arc<CharacterAsset>,
        options: &CharacterOptions,
    ) -> Result<Self, CharacterError> {
        let stack_path = options.stack.clone().unwrap_or("the default stack".into());
        let scene_path = options.scene.clone().unwrap_or_default();
        let file: StackFile<Overrides> =
            options.stack.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let scene: Scene = options.scene.as_deref().map(read_toml).transpose()?.unwrap_or_default();
        let mut settings = Settings::default();
        for (overrides, path) in [
            (&asset.habits, Path::new("the checkpoint")),
            (&file.life, &stack_path),
            (&scene.life, &scene_path),
        ] {
            settings = settings.with(overrides).map_err(CharacterError::in_file(path))?;
        }

        let stack = file.over(parse_default_stack(&asset.default_stack)).and_then(|file| {
            Stack::new(&options.name, asset.leaves.clone(), &file, folder_of(&stack_path))
        });
        let mut stack = stack.map_err(CharacterError::in_file(&stack_path))?;
        let director = scene
            .director(&mut stack, folder_of(&scene_path))
            .map_err(CharacterError::in_file(&scene_path))?;
        let (keys, mut missing) = (LifeKeys::new(&stack), LifeKeys::missing(&stack, settings.body));
        missing
            .extend((!asset.eyes.are_measured()).then(|| "eyeballs to measure the gaze on".into()));
        missing.extend(asset.lips.is_none().then(|| "lips to keep shut".into()));
        let morphs = stack.leaves.morphs;
        let device = Device::new(stack).map_err(CharacterError::in_file(&stack_path))?;

        let seed = options.seed.or(scene.seed).unwrap_or(0);
        let mut life = Life::new(settings, asset.eyes.limits(), seed);
        life.is_ambient = options.scene.is_none() || scene.ambient;
        Ok(Self {
            articulation: vec![0.0; morphs],
            lips: FacePose::default(),
            moment: Moment { controls: vec![0.0; morphs], ..Default::default() },
            scene: scene_path,
            device,
            life,
            seed,
            missing,
            asset,
            keys,
            director,
        })
    }

    /// Advances to a later time. `speech` has the speech model's value for each of the rig's
    /// controls. Only a scene's cue can make it fail.
    pub fn step(&mut self, seconds: f64, speech: &[f32]) -> Result<&Moment, CharacterError> {
        let Self { device, life, asset, keys, director, articulation, moment, .. } = self;
        device.advance(seconds - moment.seconds);
        moment.seconds = seconds;
        director.device.direct(device, seconds).map_err(CharacterError::in_file(&self.scene))?;
        device.feed_speech(speech);
        device.resolve(Sources::Articulation);
        let morphs = articulation.len();
        articulation.copy_from_slice(&device.leaves()[..morphs]);

        device.resolve(Sources::All);
        life.set_conversation(keys.conversation(device));
        let target = keys.gaze_target(device);
        moment.life = life.sample_directed(seconds, |life| director.life.direct(life, target));
        keys.publish(&moment.life, device);
        device.resolve(Sources::All);

        // The eyes are aimed last, because every source can move the head.
        asset.leaves.read_body_pose(device.leaves(), &mut moment.body_pose);
        let [head, _] = asset.body_rig.transforms(&moment.body_pose);
        let in_head = head.inverse().transform_point3(asset.between_eyes() + moment.life.gaze);
        let eyes = [0, 1].map(|eye| asset.aim_table.lookup(eye, in_head - asset.eyes.centres[eye]));
        keys.aim(eyes, device);
        device.resolve(Sources::All);

        asset.leaves.read_body_pose(device.leaves(), &mut moment.body_pose);
        moment.controls.copy_from_slice(&device.leaves()[..morphs]);
        moment.eyes = asset.eyes.angles(&moment.controls);
        if let Some(lips) = &asset.lips {
            let channels = device.stack().keys();
            lips.keep_shut(articulation, &mut moment.controls, channels, &mut self.lips);
        }
        Ok(moment)
    }

    /// Counts the scene's cues that have not started yet.
    pub fn cues_left(&self) -> usize {
        self.director.life.remaining() + self.director.device.remaining()
    }

    pub fn moment(&self) -> &Moment {
        &self.moment
    }

    pub fn asset(&self) -> &Arc<CharacterAsset> {
        &self.asset
    }

    /// Explains the key's value in the last step.
    pub fn explain(&self, key: Key) -> Explanation {
        let mut explanation = self.device.explain(key);
        let is_channel = |leaf: &usize| self.device.stack().channel(*leaf) == key;
        let guarded =
            (0..self.articulation.len()).find(is_channel).map(|i| self.moment.controls[i]);
        if let Some(value) = guarded.filter(|&value| value != explanation.value) {
            let (by, amount) = ("keeping the lips shut".into(), value - explanation.value);
            explanation.causes.push(Cause { by, amount, from: Vec::new() });
            explanation.value = value;
        }
        explanation
    }
}
