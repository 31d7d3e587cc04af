// Keeps what the user has typed, because a panel is built anew each time that it is shown.

export const drafts = /** @type {Map<string, string>} */ (new Map());

/**
 * Fills the field with the text that was last typed under `key`, and remembers any more.
 * @template {HTMLInputElement | HTMLTextAreaElement} Field
 * @param {string} key @param {Field} field
 */
export function drafted(key, field) {
  field.value = drafts.get(key) ?? field.value;
  field.oninput = () => drafts.set(key, field.value);
  return field;
}
