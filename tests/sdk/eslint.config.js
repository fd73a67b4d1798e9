import js from "@eslint/js";

const globals = { console: "readonly", process: "readonly", File: "readonly", setTimeout: "readonly" };

export default [
  js.configs.recommended,
  { languageOptions: { globals } },
  { files: ["proxy/admin/page/*.js"], rules: { "no-undef": "off" } }, // tsc knows the browser's names
];
