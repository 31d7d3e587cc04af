//! Runs the regression or the diffusion network over audio.

use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_media::{Audio, SAMPLE_RATE};
use ndarray::{Array2, ArrayView2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::folder::{Diffusion, Folder, Params, Regression, read_floats};
use super::part::Part;
use crate::drivers::blocks::{for_each_span, samples_in};
use crate::drivers::{DriverError, Observer, Result};
use crate::onnx::{Graph, Input};

/// The regression network works at any rate. This is the rate that NVIDIA's services use.
const REGRESSION_FPS: f64 = 30.0;
/// Limits the size of the noise tensor. NVIDIA's diffusion model needs an eighth of this.
const MAX_NOISE: usize = 1 << 27;

pub(super) struct Network {
    graph: Graph,
    kind: Kind,
    input_strength: f32,
    /// The number of samples in each input window.
    window: usize,
    /// Window `k` starts this many samples before output frame `k * hop`.
    lead: i64,
    hop: usize,
    /// The number of output frames that precede the audio, and are discarded.
    warm_up: usize,
    pub fps: f64,
    /// The emotion vector, repeated for each of the `hop` frames that a window frame_size.
    emotion: Vec<f32>,
    frame_size: usize,
}

enum Kind {
    /// For each part, the PCA basis projected onto the blend shapes, with a row per coefficient.
    Regression { bases: Vec<Array2<f32>> },
    Diffusion {
        identity: Vec<f32>,
        state_shape: [usize; 4],
        noise_shape: [usize; 4],
        noise: Vec<f32>,
        left_trim: usize,
    },
}

impl Network {
    pub fn load(folder: &Folder, parts: &[Part], library: Option<&Path>) -> Result<Self> {
        if folder.audio.samplerate != SAMPLE_RATE || folder.audio.buffer_len == 0 {
            return Err(DriverError::mismatch(&folder.info_path, "it does not take 16 kHz audio"));
        }
        let graph = Graph::load(&folder.network, library)?;
        let network = match &folder.params {
            Params::Regression(params) => Self::regression(graph, folder, params, parts)?,
            Params::Diffusion(params) => Self::diffusion(graph, folder, params, parts)?,
        };
        network.step(&vec![0.0; network.window], &mut Vec::new(), parts)?;
        Ok(network)
    }

    fn regression(
        graph: Graph,
        folder: &Folder,
        params: &Regression,
        parts: &[Part],
    ) -> Result<Self> {
        let mut data = NpzReader::open(&folder.data)?;
        let counts = [
            params.num_shapes_skin,
            params.num_shapes_tongue,
            params.result_jaw_size,
            params.result_eyes_size,
        ]
        .map(usize::from);
        let basis = |(part, count): (&Part, usize)| {
            let name = format!("shapes_matrix_{}", part.name);
            let shapes = read_floats(&mut data, &name, Some(count * part.size()))?;
            let shapes = shapes.into_shape_with_order((count, part.size()));
            Ok(part.project(shapes.expect("the size was checked").view()))
        };
        let window = usize::from(folder.audio.buffer_len);
        Ok(Self {
            graph,
            kind: Kind::Regression {
                bases: parts.iter().zip(counts).map(basis).collect::<Result<_>>()?,
            },
            input_strength: folder.config.input_strength,
            window,
            lead: folder.audio.buffer_ofs.map_or(window as i64 / 2, i64::from),
            hop: 1,
            warm_up: 0,
            fps: REGRESSION_FPS,
            emotion: [
                read_implicit_emotion(folder, params.implicit_emotion_len.into())?,
                params.default_emotion.clone(),
            ]
            .concat(),
            frame_size: counts.iter().sum(),
        })
    }

    fn diffusion(
        graph: Graph,
        folder: &Folder,
        params: &Diffusion,
        parts: &[Part],
    ) -> Result<Self> {
        let sizes =
            [params.skin_size, params.tongue_size, params.jaw_size.into(), params.eyes_size.into()]
                .map(|size| size as usize);
        let [left, hop, right] = [
            params.num_frames_left_truncate,
            params.num_frames_center,
            params.num_frames_right_truncate,
        ]
        .map(usize::from);
        let (steps, frame_size) = (usize::from(params.num_diffusion_steps), sizes.iter().sum());
        let (window, noise_shape) =
            (usize::from(folder.audio.buffer_len), [1, steps + 1, left + hop + right, frame_size]);
        let lead = folder.audio.padding_left.map_or(window, usize::from);
        let warm_up = (lead * noise_shape[2] / window).checked_sub(left);
        let is_valid = hop > 0
            && noise_shape.iter().product::<usize>() <= MAX_NOISE
            && parts.iter().zip(sizes).all(|(part, size)| part.size() == size);
        let warm_up = warm_up.filter(|_| is_valid).ok_or_else(|| {
            DriverError::mismatch(&folder.info_path, "its sizes are not those of the model's data")
        })?;
        // Every window reuses this seeded noise, so the same audio always gives the same animation.
        let noise = ChaCha8Rng::seed_from_u64(0)
            .sample_iter(StandardNormal)
            .take(noise_shape.iter().product());
        Ok(Self {
            graph,
            kind: Kind::Diffusion {
                identity: (0..params.identities.len())
                    .map(|index| f32::from(index == folder.identity))
                    .collect(),
                state_shape: [steps, params.num_gru_layers.into(), 1, params.gru_latent_dim.into()],
                noise_shape,
                noise: noise.collect(),
                left_trim: left,
            },
            input_strength: folder.config.input_strength,
            window,
            lead: lead as i64,
            hop,
            warm_up,
            fps: (noise_shape[2] * SAMPLE_RATE as usize) as f64 / window as f64,
            emotion: params.default_emotion.repeat(hop),
            frame_size,
        })
    }

    /// Returns each part's projected offsets for every frame inside the audio.
    pub fn run(
        &self,
        audio: Audio,
        seconds: f64,
        parts: &[Part],
        observer: Observer,
    ) -> Result<Vec<Array2<f32>>> {
        let frames =
            (samples_in(seconds) as f64 * self.fps / f64::from(SAMPLE_RATE)).ceil() as usize;
        let span = |window: usize| {
            let start =
                ((window * self.hop * SAMPLE_RATE as usize) as f64 / self.fps) as i64 - self.lead;
            start..start + self.window as i64
        };
        let spans = Vec::from_iter((0..(self.warm_up + frames).div_ceil(self.hop)).map(span));
        let (mut tables, mut state) =
            (Vec::from_iter(parts.iter().map(Part::empty_projection)), Vec::new());
        for_each_span(audio, &spans, observer, |_, samples| {
            for (table, rows) in tables.iter_mut().zip(self.step(samples, &mut state, parts)?) {
                table.append(Axis(0), rows.view()).expect("the same columns");
            }
            Ok(())
        })?;
        let trim = |projected: Array2<f32>| {
            projected.slice_move(s![self.warm_up..self.warm_up + frames, ..])
        };
        Ok(tables.into_iter().map(trim).collect())
    }

    /// Returns each part's projected offsets for one window's central frames. `state` starts empty.
    fn step(
        &self,
        samples: &[f32],
        state: &mut Vec<f32>,
        parts: &[Part],
    ) -> Result<Vec<Array2<f32>>> {
        let samples = Vec::from_iter(samples.iter().map(|sample| sample * self.input_strength));
        let emotion_shape = [1, self.hop, self.emotion.len() / self.hop];
        let emotion = Input::floats("emotion", &emotion_shape, &self.emotion);
        let mut start = 0;
        let mut next = |count: usize| {
            start += count;
            start - count..start
        };
        match &self.kind {
            Kind::Regression { bases } => {
                let (shape, expected) = ([1, 1, self.window], [1, 1, self.frame_size].map(Some));
                let [result] = self.graph.run(
                    &[Input::floats("input", &shape, &samples), emotion],
                    [("result", &expected)],
                )?;
                let result = ArrayView2::from_shape((1, self.frame_size), &result)
                    .expect("the shape was checked");
                Ok(bases
                    .iter()
                    .map(|basis| result.slice(s![.., next(basis.nrows())]).dot(basis))
                    .collect())
            }
            Kind::Diffusion { identity, state_shape, noise_shape, noise, left_trim } => {
                state.resize(state_shape.iter().product(), 0.0);
                let shapes = [[1, self.window], [1, identity.len()]];
                let inputs = [
                    Input::floats("window", &shapes[0], &samples),
                    Input::floats("identity", &shapes[1], identity),
                    emotion,
                    Input::floats("input_latents", state_shape, state),
                    Input::floats("noise", noise_shape, noise),
                ];
                let expected =
                    ([1, noise_shape[2], self.frame_size].map(Some), state_shape.map(Some));
                let [frames, next_state] = self
                    .graph
                    .run(&inputs, [("prediction", &expected.0), ("output_latents", &expected.1)])?;
                *state = next_state;
                let frames = ArrayView2::from_shape((noise_shape[2], self.frame_size), &frames)
                    .expect("the shape was checked");
                let centre = *left_trim..left_trim + self.hop;
                Ok(parts
                    .iter()
                    .map(|part| part.project(frames.slice(s![centre.clone(), next(part.size())])))
                    .collect())
            }
        }
    }
}

/// Reads the learned emotion vector for the config's `source_shot` and `source_frame`.
fn read_implicit_emotion(folder: &Folder, length: usize) -> Result<Vec<f32>> {
    let (Some(path), Some(shot)) = (&folder.emotions, &folder.config.source_shot) else {
        return Ok(vec![0.0; length]);
    };
    let mut file = NpzReader::open(path)?;
    let shots = file.texts("emo_spec_names")?.into_iter().zip(file.list::<u32>("emo_spec_start")?);
    let start = shots.into_iter().find(|(name, _)| name == shot).map(|(_, start)| start as usize);
    let vectors = read_floats(&mut file, "emo_db", None)?.to_vec();
    let frame = folder.config.source_frame as usize;
    let row = start.and_then(|start| vectors.chunks_exact(length.max(1)).nth(start + frame));
    let missing =
        || DriverError::mismatch(path, format!("it has no frame {frame} of the shot {shot:?}"));
    Ok(row.ok_or_else(missing)?[..length].into())
}
