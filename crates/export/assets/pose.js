// Computes vertex positions from control values, in the same way as the rig crate.

/** @param {Float32Array} vertices @param {Offsets} shape @param {number} weight */
export function addShape(vertices, { points, offsets }, weight) {
  if (weight === 0) return;
  for (let n = 0; n < points.length; n++) {
    const to = 3 * points[n];
    vertices[to] += offsets[3 * n] * weight;
    vertices[to + 1] += offsets[3 * n + 1] * weight;
    vertices[to + 2] += offsets[3 * n + 2] * weight;
  }
}

/** Multiplies two 3 by 4 affine transforms. @param {number[]} a @param {number[]} b */
function multiply(a, b) {
  const result = [];
  for (let column = 0; column < 12; column += 3) {
    for (let row = 0; row < 3; row++) {
      const rotated = a[row] * b[column] + a[3 + row] * b[column + 1] + a[6 + row] * b[column + 2];
      result.push(column === 9 ? rotated + a[9 + row] : rotated);
    }
  }
  return result;
}

/** Applies deltas of translation, rotation (x first) and scale to a joint's rest transform. @param {number[]} rest @param {Float32Array} deltas */
function localTransform(rest, deltas) {
  const [sx, sy, sz, cx, cy, cz] = [Math.sin, Math.cos].flatMap((trig) => [trig(deltas[3]), trig(deltas[4]), trig(deltas[5])]);
  const rotation = [
    [cy * cz, cy * sz, -sy],
    [sx * sy * cz - cx * sz, sx * sy * sz + cx * cz, sx * cy],
    [cx * sy * cz + sx * sz, cx * sy * sz - sx * cz, cx * cy],
  ].flatMap((column, axis) => column.map((value) => value * (1 + deltas[6 + axis])));
  return multiply(rest, [...rotation, 0, 0, 0]).map((value, n) => (n < 9 ? value : value + deltas[n - 9]));
}

/** Returns each joint's skinning matrix. @param {Face} face @param {number[]} inputs */
function skinning({ joints, groups }, inputs) {
  const deltas = new Float32Array(9 * joints.length);
  for (const group of groups) {
    group.inputs.forEach((input, column) => {
      if (inputs[input] === 0) return;
      for (let row = 0; row < group.outputs.length; row++) {
        deltas[group.outputs[row]] += group.values[row * group.inputs.length + column] * inputs[input];
      }
    });
  }
  const world = /** @type {number[][]} */ ([]);
  const matrices = new Float32Array(12 * joints.length);
  joints.forEach(({ parent, rest, unbind }, n) => {
    const local = localTransform(rest, deltas.subarray(9 * n));
    world.push(parent === null ? local : multiply(world[parent], local));
    matrices.set(multiply(world[n], unbind), 12 * n);
  });
  return matrices;
}

/**
 * Transforms a vertex by the matrix at `first` in `transforms`, and adds it to `sum` with a weight.
 * @param {Float64Array} sum @param {ArrayLike<number>} transforms @param {number} first
 * @param {Float32Array} vertices @param {number} offset @param {number} weight
 */
function addTransformed(sum, transforms, first, vertices, offset, weight) {
  for (let row = 0; row < 3; row++) {
    const m = first + row;
    sum[row] += weight * (transforms[m] * vertices[offset] + transforms[m + 3] * vertices[offset + 1] + transforms[m + 6] * vertices[offset + 2] + transforms[m + 9]);
  }
}

/** Writes the posed face into `vertices`. @param {Face} face @param {Moment} moment @param {Float32Array} vertices */
export function pose(face, { controls, head, body }, vertices) {
  const clamp = (/** @type {number} */ value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
  const products = face.products.map((product) => Math.min(1, product.controls.reduce((total, c) => total * clamp(controls[c]), product.gain)));
  const inputs = [...Array.from(controls), ...products];
  const { skin, extra, head_shares: shares, body_shares: moved } = face;
  const sum = new Float64Array(3);
  const store = (/** @type {number} */ offset) => {
    for (let axis = 0; axis < 3; axis++) {
      vertices[offset + axis] = sum[axis];
      sum[axis] = 0;
    }
  };

  vertices.set(face.positions);
  for (const shape of face.shapes) addShape(vertices, shape, inputs[shape.input]);
  const transforms = skinning(face, inputs);
  for (let vertex = 0, n = 0; vertex < skin.ends.length; vertex++) {
    if (n === skin.ends[vertex]) continue;
    for (; n < skin.ends[vertex]; n++) addTransformed(sum, transforms, 12 * skin.joints[n], vertices, 3 * vertex, skin.weights[n]);
    store(3 * vertex);
  }
  const clamped = extra.controls.map((control, n) => clamp(controls[control], ...extra.ranges[n]));
  extra.shapes.forEach((shape, n) => addShape(vertices, shape, extra.mix[n].reduce((total, mix, c) => total + mix * clamped[c], 0)));
  addShape(vertices, extra.constant, 1);
  for (let vertex = 0; shares && moved && vertex < shares.length; vertex++) {
    addTransformed(sum, head, 0, vertices, 3 * vertex, moved[vertex] * shares[vertex]);
    addTransformed(sum, body, 0, vertices, 3 * vertex, moved[vertex] * (1 - shares[vertex]));
    for (let axis = 0; axis < 3; axis++) sum[axis] += (1 - moved[vertex]) * vertices[3 * vertex + axis];
    store(3 * vertex);
  }
  return vertices;
}
