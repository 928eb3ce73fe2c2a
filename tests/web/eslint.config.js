import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    { files: ["cli/html/*.js"], languageOptions: { globals: globals.browser } },
    { files: ["tests/web/*.js"], languageOptions: { globals: globals.node } },
    {
        rules: {
            eqeqeq: "error",
            "max-len": ["error", 110],
            "no-eval": "error",
            "no-var": "error",
            "prefer-const": "error",
            // Traced text must never be read as markup.
            "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"]
                .map((property) => ({ property }))],
        },
    },
];
