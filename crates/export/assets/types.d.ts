// These types describe the server's responses and the pages' packs. docs/studio.md documents the server's API.

type Triple = [number, number, number];

interface Camera {
  centre: Triple;
  /** The image's height spans this many metres. */
  height: number;
}

/** A run of triangles that are drawn alike. */
interface Layer {
  triangles: number;
  /** The index of its tint. */
  material: number | null;
  image: number | null;
  clamps: [boolean, boolean];
  alpha: "opaque" | "blend" | { mask: number };
  hides_back: boolean;
  flatness: number;
}

/** Triangles index corners. Each corner has a vertex, a vertex for its normal, a UV, and an sRGB colour with alpha. */
interface Surface {
  triangles: Uint32Array;
  vertices: Uint32Array;
  welded: Uint32Array;
  uvs: Float32Array;
  colours: Uint8Array;
  layers: Layer[];
  images: Uint8Array<ArrayBuffer>[];
}

interface Offsets {
  points: Uint32Array;
  offsets: Float32Array;
}

interface Mesh extends Surface {
  positions: Float32Array;
  morphs: Offsets[];
}

interface Face extends Surface {
  camera: Camera;
  positions: Float32Array;
  shapes: (Offsets & { input: number })[];
  products: { controls: number[]; gain: number }[];
  joints: { parent: number | null; rest: number[]; unbind: number[] }[];
  groups: { inputs: Uint32Array; outputs: Uint32Array; values: Float32Array }[];
  skin: { ends: Uint32Array; joints: Uint32Array; weights: Float32Array };
  extra: { controls: number[]; ranges: [number, number][]; mix: number[][]; shapes: Offsets[]; constant: Offsets };
  head_shares: Float32Array | null;
  body_shares: Float32Array | null;
}

/** `head` and `body` are 3 by 4 transforms in column-major order. */
interface Moment {
  controls: ArrayLike<number>;
  head: ArrayLike<number>;
  body: ArrayLike<number>;
  tints: ArrayLike<number>;
}

interface PackedPerformance {
  face: Face;
  fps: number;
  frames: number;
  /** Each array has one row for every frame. */
  rows: Record<keyof Moment, Float32Array>;
  sound: Uint8Array<ArrayBuffer>;
}

interface Excerpt {
  label: string;
  first_frame: number;
  fps: number;
  /** The audio is at 16 kHz, and is already shifted by the lag. */
  sound: Float32Array;
  /** These are JPEG images, or a message that says why there are none. */
  pictures: Uint8Array<ArrayBuffer>[] | string;
  /** These are the tracked vertices of each frame. */
  points: Float32Array;
  jaw: number[];
  opening: number[];
  loudness: number[];
}

interface Timing {
  camera: Camera;
  tracker: Surface;
  /** There is one for each section, and none for footage that is left out. */
  curves: { label: string; lag_ms: number; points: [number, number][] }[];
  excerpts: Excerpt[];
}

interface ReviewStatus {
  name: string;
  state: string;
  /** This identifies the stored decision, if there is one. */
  decision: string | null;
  by: string | null;
  note: string | null;
}

interface Review extends ReviewStatus {
  fingerprint: string;
  question: string;
  figures: string[];
  warnings: string[];
  is_built: boolean;
  /** `bare` is their rig without its skin, if it has one. A portrait's strip holds a picture for each caption. */
  identity?: { camera: Camera; stock: Mesh; tracked: Mesh; bare: Mesh | null; captions: string[]; portraits: { label: string; strip: Uint8Array<ArrayBuffer> }[] };
  timing?: Timing;
}

interface Reviews {
  creator: string;
  /** Its two morph targets open the jaw and shut the eyes. */
  their_rig: Mesh | null;
  reviews: Review[];
}

interface Decision {
  review: string;
  fingerprint: string;
  /** This is the stored decision that the page showed. The new one is refused if another has taken its place. */
  replaces: string | null;
  by: string;
  reject: boolean;
  note: string;
}

/** These are the ways in which reviewing differs between the studio and a single file. */
interface Reviewing {
  /** This is the reviewer's name until they type another. */
  by: string;
  /** This names the review to show first. */
  startAt?: string;
  /** It stores a decision and returns what is now stored, or throws an error that says why it cannot. */
  decide: (decision: Decision) => Promise<Partial<ReviewStatus>>;
  /** It returns a way out of an error that `decide` threw, if there is one. */
  remedy?: (error: unknown, review: Review) => HTMLElement | undefined;
}

interface Released {
  name: string;
  run: string;
  wrong: string;
  /** These are the reasons against the promotion that were overridden. */
  anyway: string[];
  privacy: string | null;
  is_winner: boolean;
}

interface Agreement {
  r: number;
  error_mm: number;
  range: number;
}

interface Status {
  creator: string;
  error?: string;
  release?: string;
  released?: Released | null;
  first?: string;
  next?: string;
  next_to_type?: string;
  activity: { job: string; done: number; total: number } | null;
  steps?: { name: string; recording: string | null; state: string; reason: string | null; waits_for: string | null }[];
  reviews?: ReviewStatus[];
  validation?: { winner: string; luck: number; runs: Record<string, number>; altered: Record<string, number | null> };
  report?: string;
  scores?: Record<string, number>;
  mouth?: { opening: Agreement; width: Agreement; shut_gap_mm: number | null; crossed_mm: number };
  warnings?: string[];
}

interface FaceKey {
  path: string;
  min: number;
  max: number;
  default: number;
  written: number;
  /** The rig lacks the control that this key moves. */
  moves_nothing: boolean;
}

interface FaceFacts {
  release: string | null;
  revision: number;
  file: string | null;
  error: string | null;
  keys: FaceKey[];
  clips: string[];
  programs: string[];
  missing: string[];
}

interface Frame extends Moment {
  type: "frame";
  revision: number;
  attention: string;
  target: string | null;
  owners: Record<string, string>;
  breath: { phase: number; exhale: number };
  clips: Record<string, { state: string; seconds: number; duration: number; loop: boolean }>;
  programs: string[];
  /** This holds the value of each key that is not at its default. */
  written: Record<string, number>;
  /** Only a stream has `received`. */
  speech: { id: number; seconds: number; received?: number }[];
}

/** A panel is a part of a page. `close` stops its audio and timers, and frees its WebGL contexts. */
interface Panel {
  element: HTMLElement;
  close?: () => void;
}

/** The globals of an audio worklet, which TypeScript's DOM library lacks. */
declare const sampleRate: number;
declare class AudioWorkletProcessor {
  port: MessagePort;
}
declare function registerProcessor(name: string, processor: typeof AudioWorkletProcessor): void;
