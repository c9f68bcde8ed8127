const container = document.getElementById("api");

SwaggerUIBundle({
  domNode: container,
  url: container.dataset.schema,
  defaultModelsExpandDepth: -1,
  validatorUrl: null, // by default it would send the schema's address to swagger.io
  // The page has its own heading, and the method and path are plain to select.
  plugins: [() => ({ components: { InfoContainer: () => null, CopyToClipboardBtn: () => null } })],
});
