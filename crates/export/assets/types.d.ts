// These types describe the server's responses and the pages' packs. docs/studio.md documents the server's API.

type Triple = [number, number, number];

interface Camera {
  centre: Triple;
  /** The image's height spans this many metres. */
  height: number;
}

interface Surface {
  triangles: Uint32Array;
  /** Each vertex has one sRGB colour. */
  colours: Uint8Array;
  /** Each vertex has its material's index plus one, or 0 if it has no material. */
  materials?: Uint8Array;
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
  curves: { lag_ms: number; points: [number, number][] }[];
  excerpts: Excerpt[];
}

interface Review {
  name: string;
  fingerprint: string;
  state: string;
  by: string | null;
  note: string | null;
  question: string;
  figures: string[];
  warnings: string[];
  is_built: boolean;
  identity?: { camera: Camera; stock: Mesh; tracked: Mesh };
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
  was: string;
  reject: boolean;
  note: string;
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
  first?: string;
  next?: string;
  next_to_type?: string;
  activity: { job: string; done: number; total: number } | null;
  steps?: { name: string; recording: string | null; state: string; reason: string | null; waits_for: string | null }[];
  reviews?: { name: string; state: string }[];
  validation?: { winner: string; luck: number; runs: Record<string, number>; altered: Record<string, number | null> };
  scores?: Record<string, number>;
  mouth?: { opening: Agreement; width: Agreement; shut_gap_mm: number | null; crossed_mm: number };
  warnings?: string[];
}

interface FaceFacts {
  release: string | null;
  revision: number;
  file: string;
  error: string | null;
  keys: { path: string; min: number; max: number; default: number; written: number }[];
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
  speech: { id: number; seconds: number }[];
}

/** A panel is a part of a page. `close` stops its audio and timers, and frees its WebGL contexts. */
interface Panel {
  element: HTMLElement;
  close?: () => void;
}
