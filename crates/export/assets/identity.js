// The identity review: the stock rig, theirs and the tracked head, turning together.

import { box, button, captioned, slider } from "./dom.js";
import { addShape } from "./pose.js";
import { View, turnTogether } from "./view.js";

/** @param {Mesh} mesh @param {number[]} weights */
export function morphed(mesh, weights) {
  const points = mesh.positions.slice();
  mesh.morphs.forEach((morph, number) => addShape(points, morph, weights[number] ?? 0));
  return points;
}

/** @param {NonNullable<Review["identity"]>} identity @param {Mesh} theirs @returns {Panel} */
export function identityPanel({ camera, stock, tracked }, theirs) {
  const names = ["stock rig", "their rig", "tracked head"];
  const meshes = [stock, theirs, tracked];
  const views = meshes.map((mesh, number) => new View(mesh, camera, names[number]));
  const turnTo = turnTogether(views);
  const weights = [0, 0];
  const show = () => views.forEach((view, number) => view.show(morphed(meshes[number], weights)));
  const sliders = ["open the jaw", "shut the eyes"].map((name, number) =>
    slider(name, [0, 1], 0, (value) => {
      weights[number] = value;
      show();
    }),
  );
  const turns = Object.entries({ Front: 0, Turned: -0.7, Profile: -Math.PI / 2 });
  show();
  return {
    element: box(
      "",
      box("three heads", ...views.map((view, number) => captioned(names[number], view.canvas))),
      box("row", ...turns.map(([name, yaw]) => button(name, () => turnTo(yaw))), ...sliders.map((own) => own.element)),
    ),
    close: () => views.forEach((view) => view.close()),
  };
}
