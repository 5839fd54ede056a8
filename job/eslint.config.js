import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  {
    files: ["src/main/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      // Data must stay text, so nothing may be parsed as HTML.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  { files: ["src/test/**/*.js"], languageOptions: { globals: globals.node } },
];
