// The identity review shows the stock rig, the creator's rig and the tracked head, which rotate together.

import { box, button, captioned, slider } from "./dom.js";
import { addShape } from "./pose.js";
import { View, turnTogether } from "./view.js";

/** @param {Mesh} mesh @param {number[]} weights */
export function morphed(mesh, weights) {
  const vertices = mesh.positions.slice();
  mesh.morphs.forEach((morph, index) => addShape(vertices, morph, weights[index] ?? 0));
  return vertices;
}

/** @param {NonNullable<Review["identity"]>} identity @param {Mesh} creatorRig @returns {Panel} */
export function identityPanel({ camera, stock, tracked }, creatorRig) {
  const names = ["stock rig", "their rig", "tracked head"];
  const meshes = [stock, creatorRig, tracked];
  const views = meshes.map((mesh, index) => new View(mesh, camera, names[index]));
  const turnTo = turnTogether(views);
  const weights = [0, 0];
  const show = () => views.forEach((view, index) => view.show(morphed(meshes[index], weights)));
  const sliders = ["open the jaw", "shut the eyes"].map((name, index) =>
    slider(name, [0, 1], 0, (value) => {
      weights[index] = value;
      show();
    }),
  );
  const presets = Object.entries({ Front: 0, Turned: -0.7, Profile: -Math.PI / 2 });
  show();
  return {
    element: box(
      "",
      box("three heads", ...views.map((view, index) => captioned(names[index], view.canvas))),
      box("row", ...presets.map(([name, yaw]) => button(name, () => turnTo(yaw))), ...sliders.map((control) => control.element)),
    ),
    close: () => views.forEach((view) => view.close()),
  };
}
