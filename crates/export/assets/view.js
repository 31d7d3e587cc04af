// Renders a mesh with WebGL, with the same lighting as the review sheets.

import { el } from "./dom.js";

/** Where a blended surface is this opaque, it hides what is behind it. */
const SOLID_ALPHA = 0.95;
/** A texture has this colour until it is decoded, and keeps it if it cannot be. */
const UNKNOWN_COLOUR = new Uint8Array([205, 177, 160, 255]);

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 colour;
layout(location = 3) in vec2 uv;
uniform vec3 centre, scale;
uniform mat3 turn;
out vec3 facing;
out vec4 paint;
out vec2 place;
void main() {
  facing = turn * normal;
  paint = colour / 255.0;
  place = uv;
  gl_Position = vec4(turn * (position - centre) * scale, 1.0);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 facing;
in vec4 paint;
in vec2 place;
uniform sampler2D image;
uniform vec4 tint;
uniform vec2 alphas;
uniform bool isTextured;
uniform float flatness;
out vec4 pixel;
void main() {
  vec4 colour = isTextured ? paint * texture(image, place) : paint;
  if (colour.a < alphas.x || colour.a >= alphas.y) discard;
  vec3 way = normalize(facing + 1e-20) * (gl_FrontFacing ? 1.0 : -1.0);
  float light = 0.2 + 0.72 * max(dot(way, vec3(-0.45, 0.45, 0.77)), 0.0) + 0.26 * max(dot(way, vec3(0.7, 0.05, 0.71)), 0.0);
  pixel = vec4(pow(pow(colour.rgb, vec3(2.2)) * tint.rgb * mix(light, 1.0, flatness) + tint.a, vec3(1.0 / 2.2)), colour.a);
}`;

export class View {
  /** @param {Surface} surface @param {Camera} camera @param {string} description */
  constructor(surface, camera, description) {
    this.canvas = el("canvas", { role: "img", ariaLabel: description });
    const gl = this.canvas.getContext("webgl2", { preserveDrawingBuffer: true, alpha: false });
    if (!gl) throw new Error("This browser has no WebGL 2. Switch it on, or use another browser.");
    this.gl = gl;
    this.camera = camera;
    this.surface = surface;
    this.positions = new Float32Array(3 * surface.vertices.length);
    this.normals = this.positions.slice();
    this.tints = /** @type {number[]} */ ([]);
    this.program = gl.createProgram();
    for (const [kind, source] of /** @type {const} */ ([[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]])) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    this.buffers = [this.positions, this.normals, surface.colours, surface.uvs].map((values, location) => {
      const buffer = gl.createBuffer();
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values), gl.DYNAMIC_DRAW);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, values.length / surface.vertices.length, gl.FLOAT, false, 0, 0);
      return buffer;
    });
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, surface.triangles, gl.STATIC_DRAW);
    gl.enable(gl.DEPTH_TEST);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(0.2, 0.21, 0.23, 1);
    this.textures = surface.images.map((bytes) => this.loadTexture(bytes));
    this.turn = { yaw: 0, pitch: 0 };
    this.resizes = new ResizeObserver(() => this.paint());
    this.resizes.observe(this.canvas);
  }

  /** @param {Uint8Array<ArrayBuffer>} bytes */
  loadTexture(bytes) {
    const { gl } = this;
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 1, 1, 0, gl.RGBA, gl.UNSIGNED_BYTE, UNKNOWN_COLOUR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    const upload = (/** @type {ImageBitmap} */ bitmap) => {
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
      gl.generateMipmap(gl.TEXTURE_2D);
      this.paint();
    };
    createImageBitmap(new Blob([bytes]), { premultiplyAlpha: "none", colorSpaceConversion: "none" }).then(upload, () => {});
    return texture;
  }

  /** @param {Float32Array} vertices @param {ArrayLike<number>} tints */
  show(vertices, tints = []) {
    const { gl, positions, normals, surface: { triangles, welded, vertices: sources } } = this;
    const sums = new Float32Array(vertices.length);
    for (let corner = 0; corner < triangles.length; corner += 3) {
      const a = 3 * welded[triangles[corner]], b = 3 * welded[triangles[corner + 1]], c = 3 * welded[triangles[corner + 2]];
      for (let axis = 0; axis < 3; axis++) {
        const u = (axis + 1) % 3, v = (axis + 2) % 3;
        const cross = (vertices[b + u] - vertices[a + u]) * (vertices[c + v] - vertices[a + v])
          - (vertices[b + v] - vertices[a + v]) * (vertices[c + u] - vertices[a + u]);
        // Normals are scaled to square millimetres, so that their length does not underflow in the shader.
        sums[a + axis] += 1e6 * cross;
        sums[b + axis] += 1e6 * cross;
        sums[c + axis] += 1e6 * cross;
      }
    }
    for (let corner = 0; corner < sources.length; corner++) {
      for (let axis = 0; axis < 3; axis++) {
        positions[3 * corner + axis] = vertices[3 * sources[corner] + axis];
        normals[3 * corner + axis] = sums[3 * welded[corner] + axis];
      }
    }
    [positions, normals].forEach((values, location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[location]);
      gl.bufferSubData(gl.ARRAY_BUFFER, 0, values);
    });
    this.tints = Array.from(tints);
    this.paint();
  }

  /** @param {string} name */
  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  paint() {
    const { gl, canvas, camera, turn } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
    if (!width || !height) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const [sy, cy, sp, cp] = [turn.yaw, turn.pitch].flatMap((angle) => [Math.sin(angle), Math.cos(angle)]);
    gl.viewport(0, 0, width, height);
    gl.uniform3fv(this.uniform("centre"), camera.centre);
    gl.uniform3f(this.uniform("scale"), (2 * height) / width / camera.height, 2 / camera.height, -1);
    gl.uniformMatrix3fv(this.uniform("turn"), false, [cy, sp * sy, -cp * sy, 0, cp, sp, sy, -sp * cy, cp * cy]);
    gl.depthMask(true);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    // What is solid is drawn first, and then what shows it through.
    for (const isBlended of [false, true]) {
      gl[isBlended ? "enable" : "disable"](gl.BLEND);
      gl.depthMask(!isBlended);
      let first = 0;
      for (const layer of this.surface.layers) {
        if (!isBlended || layer.alpha === "blend") this.drawLayer(layer, first, isBlended);
        first += layer.triangles;
      }
    }
  }

  /** @param {Layer} layer @param {number} first @param {boolean} isBlended */
  drawLayer({ triangles, material, image, clamps, alpha, hides_back, flatness }, first, isBlended) {
    const { gl } = this;
    const tint = material === null ? [] : this.tints.slice(4 * material, 4 * material + 4);
    const solidFrom = typeof alpha === "object" ? alpha.mask : { opaque: -1, blend: SOLID_ALPHA }[alpha];
    gl.uniform4fv(this.uniform("tint"), tint.length ? tint : [1, 1, 1, 0]);
    gl.uniform2fv(this.uniform("alphas"), isBlended ? [0, solidFrom] : [solidFrom, 2]);
    gl.uniform1i(this.uniform("isTextured"), Number(image !== null));
    gl.uniform1f(this.uniform("flatness"), flatness);
    gl[hides_back ? "enable" : "disable"](gl.CULL_FACE);
    if (image !== null) {
      gl.bindTexture(gl.TEXTURE_2D, this.textures[image]);
      [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T].forEach((axis, n) => gl.texParameteri(gl.TEXTURE_2D, axis, clamps[n] ? gl.CLAMP_TO_EDGE : gl.REPEAT));
    }
    gl.drawElements(gl.TRIANGLES, 3 * triangles, gl.UNSIGNED_INT, 12 * first);
  }

  /** Frees the WebGL context, because a browser allows a page only a few. */
  close() {
    this.resizes.disconnect();
    this.gl.getExtension("WEBGL_lose_context")?.loseContext();
  }
}

/** Makes a drag on any view rotate them all. Returns a function that sets their yaw. @param {View[]} views */
export function turnTogether(views) {
  const turn = { yaw: 0, pitch: 0 };
  const turnTo = (/** @type {number} */ yaw, pitch = 0) => {
    Object.assign(turn, { yaw, pitch: Math.max(-1.2, Math.min(1.2, pitch)) });
    views.forEach((view) => view.paint());
  };
  for (const view of views) {
    view.turn = turn;
    view.canvas.classList.add("turnable");
    view.canvas.onpointerdown = (event) => view.canvas.setPointerCapture(event.pointerId);
    view.canvas.onpointermove = (event) => {
      if (event.buttons) turnTo(turn.yaw + event.movementX / 120, turn.pitch + event.movementY / 120);
    };
  }
  return turnTo;
}
