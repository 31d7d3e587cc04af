// Renders a mesh with WebGL, with the same lighting as the review sheets.

import { el } from "./dom.js";

const MAX_MATERIALS = 64;

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 colour;
layout(location = 3) in float material;
uniform vec3 centre, scale;
uniform mat3 turn;
uniform vec4 tints[${MAX_MATERIALS}];
out vec3 facing;
out vec4 paint;
void main() {
  vec4 tint = tints[int(material)];
  facing = turn * normal;
  paint = vec4(pow(colour / 255.0, vec3(2.2)) * tint.rgb, tint.a);
  gl_Position = vec4(turn * (position - centre) * scale, 1.0);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 facing;
in vec4 paint;
out vec4 pixel;
void main() {
  vec3 way = normalize(facing + 1e-20);
  float light = 0.13 + 0.8 * max(dot(way, vec3(-0.45, 0.45, 0.77)), 0.0) + 0.22 * max(dot(way, vec3(0.7, 0.05, 0.71)), 0.0);
  pixel = vec4(pow(paint.rgb * light + paint.a, vec3(1.0 / 2.2)), 1.0);
}`;

export class View {
  /** @param {Surface} surface @param {Camera} camera @param {string} description */
  constructor({ triangles, colours, materials }, camera, description) {
    this.canvas = el("canvas", { role: "img", ariaLabel: description });
    const gl = this.canvas.getContext("webgl2", { preserveDrawingBuffer: true, alpha: false });
    if (!gl) throw new Error("This browser has no WebGL 2. Switch it on, or use another browser.");
    this.gl = gl;
    this.camera = camera;
    this.triangles = triangles;
    this.normals = new Float32Array(colours.length);
    this.tints = new Float32Array(4 * MAX_MATERIALS).map((_, n) => (n % 4 < 3 ? 1 : 0));
    this.program = gl.createProgram();
    for (const [kind, source] of /** @type {const} */ ([[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]])) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    const materialIds = materials?.map((id) => (id < MAX_MATERIALS ? id : 0)) ?? new Uint8Array(colours.length / 3);
    this.buffers = [this.normals, this.normals, colours, materialIds].map((values, location) => {
      const buffer = gl.createBuffer();
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values), gl.DYNAMIC_DRAW);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, location < 3 ? 3 : 1, gl.FLOAT, false, 0, 0);
      return buffer;
    });
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, triangles, gl.STATIC_DRAW);
    gl.enable(gl.DEPTH_TEST);
    gl.clearColor(0.2, 0.21, 0.23, 1);
    this.turn = { yaw: 0, pitch: 0 };
    this.resizes = new ResizeObserver(() => this.paint());
    this.resizes.observe(this.canvas);
  }

  /** @param {Float32Array} vertices @param {ArrayLike<number>} tints */
  show(vertices, tints = []) {
    const { gl, normals, triangles } = this;
    normals.fill(0);
    for (let corner = 0; corner < triangles.length; corner += 3) {
      const a = 3 * triangles[corner], b = 3 * triangles[corner + 1], c = 3 * triangles[corner + 2];
      for (let axis = 0; axis < 3; axis++) {
        const u = (axis + 1) % 3, v = (axis + 2) % 3;
        const cross = (vertices[b + u] - vertices[a + u]) * (vertices[c + v] - vertices[a + v])
          - (vertices[b + v] - vertices[a + v]) * (vertices[c + u] - vertices[a + u]);
        // Normals are scaled to square millimetres, so that their length does not underflow in the shader.
        normals[a + axis] += 1e6 * cross;
        normals[b + axis] += 1e6 * cross;
        normals[c + axis] += 1e6 * cross;
      }
    }
    [vertices, normals].forEach((values, location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[location]);
      gl.bufferSubData(gl.ARRAY_BUFFER, 0, values);
    });
    this.tints.set(Array.from(tints).slice(0, this.tints.length - 4), 4);
    this.paint();
  }

  paint() {
    const { gl, canvas, camera, turn } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.round(size * devicePixelRatio));
    if (!width || !height) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const [sy, cy, sp, cp] = [turn.yaw, turn.pitch].flatMap((angle) => [Math.sin(angle), Math.cos(angle)]);
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(this.program, name);
    gl.viewport(0, 0, width, height);
    gl.uniform3fv(uniform("centre"), camera.centre);
    gl.uniform3f(uniform("scale"), (2 * height) / width / camera.height, 2 / camera.height, -1);
    gl.uniformMatrix3fv(uniform("turn"), false, [cy, sp * sy, -cp * sy, 0, cp, sp, sy, -sp * cy, cp * cy]);
    gl.uniform4fv(uniform("tints"), this.tints);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawElements(gl.TRIANGLES, this.triangles.length, gl.UNSIGNED_INT, 0);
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
