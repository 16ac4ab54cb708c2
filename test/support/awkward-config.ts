/** Config values that one YAML dialect or another reads differently, or not at all. */
export const awkwardTexts = {
  lineOfOneSpace: `${"a long first line ".repeat(3)}\n \nthe last line`,
  nextLine: "before\u0085after",
  lineSeparator: "before \u2028 after",
  controls: "del \u007f, private use \u0092, nul \0, escape \u001b",
  marks: "\ufeff\uffff 😀 é",
  leadingLineBreak: "\nsecond line\n\n",
  leadingTab: "\tfirst line\nsecond line",
  leadingSpaces: "  first line\n second line ",
  windowsLines: "one\r\ntwo\r",
  date: "2024-02-03",
  octal: "0755",
  word: "no",
  tilde: "~",
  empty: "",
  replacement: "$& $1 'single' \"double\" \\ # not a comment",
};

export const awkwardObject = {
  list: [1.5, "1.5", true, "true", null, 12345678901, ...Object.values(awkwardTexts)],
  "odd key: a=b.c[0]": { secure: 1, empty: {} },
};

/** What Pulumi would take for a ciphertext. */
export const ciphertextLookalike = { cookie: { secure: "always" } };
