// Medplum's FHIR router over its in-memory store.
import { text } from "node:stream/consumers";
import { getStatus, indexSearchParameterBundle, indexStructureDefinitionBundle } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { FhirRouter, MemoryRepository } from "@medplum/fhir-router";
import { serve } from "./loopback.mjs";

for (const name of ["types", "resources"]) indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${name}.json`));
indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));
const [router, store] = [new FhirRouter(), new MemoryRepository()];

await serve((address) => async (request, response) => {
  const { method, headers } = request;
  const body = JSON.parse((await text(request)) || "{}");
  // FHIR allows a bare id here, and so does Medplum's server, but its in-memory store does not.
  const url = request.url.replace(/([?&]patient=)/, "$1Patient/");
  const call = { method, url, headers, body, pathname: "", params: {}, query: {} };
  const [outcome, resource] = await router.handleRequest(call, store);
  if (getStatus(outcome) === 201) response.setHeader("Location", `${address}/${resource.resourceType}/${resource.id}`);
  response.writeHead(getStatus(outcome), { "Content-Type": "application/fhir+json" });
  response.end(JSON.stringify(resource ?? outcome));
});
