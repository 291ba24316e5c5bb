// For the viewer, and for the script in the exported flame graph. Run it from the project's root.
import js from "@eslint/js";
import { fileURLToPath } from "node:url";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config(
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "prefer-const": "error" },
  },
  {
    files: ["web/**/*.ts"],
    extends: typescript.configs.recommendedTypeChecked,
    languageOptions: {
      parserOptions: {
        projectService: true,
        tsconfigRootDir: fileURLToPath(new URL(".", import.meta.url)),
      },
    },
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
);
