// A pack is the length of a JSON text, that text, and the arrays that it points into.

/** @param {ArrayBuffer} buffer @returns {any} */
export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)), (_, value) => {
    if (!value?.array) return value;
    const at = 4 + length + value.at;
    if (value.array === "u8") return new Uint8Array(buffer, at, value.count);
    if (value.array === "u32") return new Uint32Array(buffer, at, value.count);
    if (value.array === "f32") return new Float32Array(buffer, at, value.count);
    return new Float32Array(new Int16Array(buffer, at, value.count)).map((whole) => whole * value.scale);
  });
}

/** The pack inside a page of one file. */
export function embeddedPack() {
  const text = atob(document.getElementById("pack")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return unpack(bytes.buffer);
}
