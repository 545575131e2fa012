// The built folder is static, and can be served from any path.
export default {
  base: './',
  build: { outDir: '../.tools/playground/site', emptyOutDir: true },
}
