// The identity review shows frames of the creator beside their rig, and then heads that rotate together.

import { box, button, captioned, el, slider } from "./dom.js";
import { addShape } from "./pose.js";
import { View, turnTogether } from "./view.js";

/** @param {Mesh} mesh @param {number[]} weights */
export function morphed(mesh, weights) {
  const vertices = mesh.positions.slice();
  mesh.morphs.forEach((morph, index) => addShape(vertices, morph, weights[index] ?? 0));
  return vertices;
}

/** Cuts a strip of pictures into one for each caption. @param {{label: string, strip: Uint8Array<ArrayBuffer>}} portrait @param {string[]} captions */
function portraitRow({ label, strip }, captions) {
  const canvases = captions.map((caption) => el("canvas", { role: "img", ariaLabel: `${label}: ${caption}` }));
  createImageBitmap(new Blob([strip])).then((image) =>
    canvases.forEach((canvas, index) => {
      [canvas.width, canvas.height] = [image.width / canvases.length, image.height];
      canvas.getContext("2d")?.drawImage(image, -index * canvas.width, 0);
    }),
  );
  return box("four heads", ...canvases.map((canvas, index) => captioned(index ? captions[index] : `${captions[0]}: ${label}`, canvas)));
}

/** @param {NonNullable<Review["identity"]>} identity @param {Mesh} creatorRig @returns {Panel} */
export function identityPanel({ camera, stock, tracked, bare, portraits, captions }, creatorRig) {
  const names = ["stock rig", "their rig", ...(bare ? ["its bare shape"] : []), "tracked head"];
  const meshes = [stock, creatorRig, ...(bare ? [bare] : []), tracked];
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
      ...portraits.map((portrait) => portraitRow(portrait, captions)),
      box(bare ? "four heads" : "three heads", ...views.map((view, index) => captioned(names[index], view.canvas))),
      box("row", ...presets.map(([name, yaw]) => button(name, () => turnTo(yaw))), ...sliders.map((control) => control.element)),
    ),
    close: () => views.forEach((view) => view.close()),
  };
}
