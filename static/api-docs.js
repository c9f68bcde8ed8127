const container = document.getElementById("api");

// Swagger UI's own layout brings a second title and a second <main>.
const Layout = ({ getComponent, specSelectors }, React) => {
  const part = (name) => React.createElement(getComponent(name, true));
  return React.createElement(
    "div",
    { className: "swagger-ui" },
    part("SvgAssets"),
    React.createElement("div", { className: "card-head" }, React.createElement("h2", null, "Endpoints"), part("AuthorizeBtnContainer")),
    part("errors"),
    specSelectors.loadingStatus() === "success" && part("operations"),
  );
};

SwaggerUIBundle({
  domNode: container,
  url: container.dataset.schema,
  layout: "Layout",
  plugins: [
    ({ React }) => ({
      components: { Layout: (props) => Layout(props, React), CopyToClipboardBtn: () => null },
      // Its menu of examples has no label of its own.
      wrapComponents: { ExamplesSelect: (Menu) => (props) => React.createElement("label", null, React.createElement(Menu, props)) },
    }),
  ],
  tagsSorter: (first, second) => (second === "predictions") - (first === "predictions"),
  syntaxHighlight: false, // its colours lack contrast
});
