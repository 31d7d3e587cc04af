//! Steps a character: its scene, idle motion, control stack, eye aim and lip guard.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alive_controls::{Cause, Explanation, Key, Mixer, Sources, Stack, StackFile};
use alive_rig::{BodyPose, FacePose};
use glam::Vec2;

use crate::character::asset::parse_default_stack;
use crate::character::director::SceneCues;
use crate::character::files::read_toml;
use crate::character::life_keys::IdleKeys;
use crate::character::scene::Scene;
use crate::character::{CharacterAsset, CharacterError};
use crate::life::{Frame, IdleSimulator, Overrides, Settings};

/// Per-character settings. Several characters can share one asset.
#[derive(Clone, Debug, Default)]
pub struct CharacterOptions {
    /// The `faceId` in Vizij's key prefix, `rig/{faceId}/`.
    pub name: String,
    /// A stack file that overrides the default stack.
    pub stack: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    /// Overrides the scene's seed. The default is 0.
    pub seed: Option<u64>,
    /// This is added to the seed, wherever that comes from.
    pub seed_offset: u32,
}

/// The state of a character after one step.
#[derive(Clone, Debug, Default)]
pub struct FaceState {
    pub seconds: f64,
    /// One value for each of the rig's controls.
    pub controls: Vec<f32>,
    pub body_pose: BodyPose,
    /// The yaw and pitch of the left and the right eye, relative to the head.
    pub eyes: [Vec2; 2],
    pub idle: Frame,
}

pub struct Character {
    pub mixer: Mixer,
    pub idle: IdleSimulator,
    pub seed: u64,
    /// What idle motion needs but this face lacks, as key paths or short descriptions.
    pub missing: Vec<String>,
    asset: Arc<CharacterAsset>,
    idle_keys: IdleKeys,
    cues: SceneCues,
    scene_path: PathBuf,
    /// The control values before idle motion and emotion are added. If these shut the lips, the
    /// lip guard keeps them shut in the final pose.
    articulation: Vec<f32>,
    lip_pose: FacePose,
    state: FaceState,
}

fn parent_dir(file: &Path) -> &Path {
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
            settings = settings.with_overrides(overrides).map_err(CharacterError::in_file(path))?;
        }

        let stack = file.merge_over(parse_default_stack(&asset.default_stack)).and_then(|file| {
            Stack::new(&options.name, asset.leaves.clone(), &file, parent_dir(&stack_path))
        });
        let mut stack = stack.map_err(CharacterError::in_file(&stack_path))?;
        let cues = scene
            .build_cues(&mut stack, parent_dir(&scene_path))
            .map_err(CharacterError::in_file(&scene_path))?;
        let (idle_keys, mut missing) =
            (IdleKeys::new(&stack), IdleKeys::missing(&stack, settings.body));
        missing
            .extend((!asset.eyes.are_measured()).then(|| "eyeballs to measure the gaze on".into()));
        missing.extend(asset.lips.is_none().then(|| "lips to keep shut".into()));
        let morph_count = stack.leaves.morph_count;
        let mixer = Mixer::new(stack).map_err(CharacterError::in_file(&stack_path))?;

        let seed =
            options.seed.or(scene.seed).unwrap_or(0).wrapping_add(options.seed_offset.into());
        let mut idle = IdleSimulator::new(settings, asset.eyes.limits(), seed);
        idle.has_glances = options.scene.is_none() || scene.has_glances;
        Ok(Self {
            articulation: vec![0.0; morph_count],
            lip_pose: FacePose::default(),
            state: FaceState { controls: vec![0.0; morph_count], ..Default::default() },
            scene_path,
            mixer,
            idle,
            seed,
            missing,
            asset,
            idle_keys,
            cues,
        })
    }

    /// Advances to a later time. `speech` has the speech model's value for each of the rig's
    /// controls. Returns an error only if a scene cue cannot be applied.
    pub fn step(&mut self, seconds: f64, speech: &[f32]) -> Result<&FaceState, CharacterError> {
        let Self { mixer, idle, asset, idle_keys, cues, articulation, state, .. } = self;
        mixer.advance(seconds - state.seconds);
        state.seconds = seconds;
        cues.mixer.apply(mixer, seconds).map_err(CharacterError::in_file(&self.scene_path))?;
        mixer.feed_speech(speech);
        mixer.resolve(Sources::Articulation);
        let morph_count = articulation.len();
        articulation.copy_from_slice(&mixer.leaves()[..morph_count]);

        mixer.resolve(Sources::All);
        idle.set_conversation(idle_keys.conversation(mixer));
        let target = idle_keys.gaze_target(mixer);
        state.idle = idle.sample_with(seconds, |idle| cues.idle.apply(idle, target));
        idle_keys.publish(&state.idle, mixer);
        mixer.resolve(Sources::All);

        // Aim the eyes last, because clips, programs and idle motion can all move the head.
        asset.leaves.read_body_pose(mixer.leaves(), &mut state.body_pose);
        let [head, _] = asset.body_rig.transforms(&state.body_pose);
        let gaze = head.inverse().transform_point3(asset.between_eyes() + state.idle.gaze);
        let eyes = [0, 1].map(|eye| asset.aim_table.lookup(eye, gaze - asset.eyes.centres[eye]));
        idle_keys.aim(eyes, mixer);
        mixer.resolve(Sources::All);

        asset.leaves.read_body_pose(mixer.leaves(), &mut state.body_pose);
        state.controls.copy_from_slice(&mixer.leaves()[..morph_count]);
        state.eyes = asset.eyes.angles(&state.controls);
        if let Some(lips) = &asset.lips {
            let key_infos = mixer.stack().keys();
            lips.keep_shut(articulation, &mut state.controls, key_infos, &mut self.lip_pose);
        }
        Ok(state)
    }

    /// Counts the scene's cues that have not started yet.
    pub fn cues_left(&self) -> usize {
        self.cues.idle.remaining() + self.cues.mixer.remaining()
    }

    pub fn state(&self) -> &FaceState {
        &self.state
    }

    pub fn asset(&self) -> &Arc<CharacterAsset> {
        &self.asset
    }

    /// Explains the key's value in the last step.
    pub fn explain(&self, key: Key) -> Explanation {
        let mut explanation = self.mixer.explain(key);
        let is_channel = |leaf: &usize| self.mixer.stack().channel(*leaf) == key;
        let output = (0..self.articulation.len()).find(is_channel).map(|i| self.state.controls[i]);
        if let Some(value) = output.filter(|&value| value != explanation.value) {
            let (source, amount) = ("keeping the lips shut".into(), value - explanation.value);
            explanation.causes.push(Cause { source, amount, inputs: Vec::new() });
            explanation.value = value;
        }
        explanation
    }
}
