// Controls to points, as the rig crate does it.

/** @param {Float32Array} into @param {Offsets} shape @param {number} weight */
export function addShape(into, { points, offsets }, weight) {
  if (weight === 0) return;
  for (let n = 0; n < points.length; n++) {
    const to = 3 * points[n];
    into[to] += offsets[3 * n] * weight;
    into[to + 1] += offsets[3 * n + 1] * weight;
    into[to + 2] += offsets[3 * n + 2] * weight;
  }
}

/** Of two places. @param {number[]} a @param {number[]} b */
function product(a, b) {
  const all = [];
  for (let column = 0; column < 12; column += 3) {
    for (let row = 0; row < 3; row++) {
      const turned = a[row] * b[column] + a[3 + row] * b[column + 1] + a[6 + row] * b[column + 2];
      all.push(column === 9 ? turned + a[9 + row] : turned);
    }
  }
  return all;
}

/** A joint's place after a change of translation, rotation (x acts first) and scale. @param {number[]} rest @param {Float32Array} by */
function changed(rest, by) {
  const [sx, sy, sz, cx, cy, cz] = [Math.sin, Math.cos].flatMap((of) => [of(by[3]), of(by[4]), of(by[5])]);
  const turn = [
    [cy * cz, cy * sz, -sy],
    [sx * sy * cz - cx * sz, sx * sy * sz + cx * cz, sx * cy],
    [cx * sy * cz + sx * sz, cx * sy * sz - sx * cz, cx * cy],
  ].flatMap((column, axis) => column.map((value) => value * (1 + by[6 + axis])));
  return product(rest, [...turn, 0, 0, 0]).map((value, n) => (n < 9 ? value : value + by[n - 9]));
}

/** What each joint does to a point that follows it. @param {Face} face @param {number[]} inputs */
function skinning({ joints, groups }, inputs) {
  const changes = new Float32Array(9 * joints.length);
  for (const group of groups) {
    group.inputs.forEach((input, column) => {
      if (inputs[input] === 0) return;
      for (let row = 0; row < group.outputs.length; row++) {
        changes[group.outputs[row]] += group.values[row * group.inputs.length + column] * inputs[input];
      }
    });
  }
  const world = /** @type {number[][]} */ ([]);
  const all = new Float32Array(12 * joints.length);
  joints.forEach(({ parent, rest, unbind }, n) => {
    const local = changed(rest, changes.subarray(9 * n));
    world.push(parent === null ? local : product(world[parent], local));
    all.set(product(world[n], unbind), 12 * n);
  });
  return all;
}

/**
 * Adds a share of a point, moved by the place at `first` in `places`, to `sum`.
 * @param {Float64Array} sum @param {ArrayLike<number>} places @param {number} first
 * @param {Float32Array} points @param {number} at @param {number} share
 */
function addPlaced(sum, places, first, points, at, share) {
  for (let row = 0; row < 3; row++) {
    const m = first + row;
    sum[row] += share * (places[m] * points[at] + places[m + 3] * points[at + 1] + places[m + 6] * points[at + 2] + places[m + 9]);
  }
}

/** Fills `points`. @param {Face} face @param {Moment} moment @param {Float32Array} points */
export function pose(face, { controls, head, body }, points) {
  const held = (/** @type {number} */ value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
  const products = face.products.map((own) => Math.min(1, own.controls.reduce((all, c) => all * held(controls[c]), own.gain)));
  const inputs = [...Array.from(controls), ...products];
  const { skin, extra, head_shares: shares } = face;
  const sum = new Float64Array(3);
  const store = (/** @type {number} */ at) => {
    for (let axis = 0; axis < 3; axis++) {
      points[at + axis] = sum[axis];
      sum[axis] = 0;
    }
  };

  points.set(face.positions);
  for (const shape of face.shapes) addShape(points, shape, inputs[shape.input]);
  const places = skinning(face, inputs);
  for (let point = 0, n = 0; point < skin.ends.length; point++) {
    if (n === skin.ends[point]) continue;
    for (; n < skin.ends[point]; n++) addPlaced(sum, places, 12 * skin.joints[n], points, 3 * point, skin.weights[n]);
    store(3 * point);
  }
  const read = extra.controls.map((control, n) => held(controls[control], ...extra.ranges[n]));
  extra.shapes.forEach((shape, n) => addShape(points, shape, extra.mix[n].reduce((all, mix, c) => all + mix * read[c], 0)));
  addShape(points, extra.constant, 1);
  for (let point = 0; shares && point < shares.length; point++) {
    addPlaced(sum, head, 0, points, 3 * point, shares[point]);
    addPlaced(sum, body, 0, points, 3 * point, 1 - shares[point]);
    store(3 * point);
  }
  return points;
}
