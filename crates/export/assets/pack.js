// A pack holds the length of a JSON header, the header, and the binary arrays that it refers to.

/** @param {ArrayBuffer} buffer @returns {any} */
export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)), (_, value) => {
    if (!value?.array) return value;
    const offset = 4 + length + value.at;
    if (value.array === "u8") return new Uint8Array(buffer, offset, value.count);
    if (value.array === "u32") return new Uint32Array(buffer, offset, value.count);
    if (value.array === "f32") return new Float32Array(buffer, offset, value.count);
    return new Float32Array(new Int16Array(buffer, offset, value.count)).map((quantised) => quantised * value.scale);
  });
}

/** Reads the pack that is embedded in a single-file page. */
export function embeddedPack() {
  const text = atob(document.getElementById("pack")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return unpack(bytes.buffer);
}
