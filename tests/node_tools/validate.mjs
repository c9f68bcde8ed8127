// Reads a JSON array of FHIR R4 resources from standard input. Prints each validator's errors for each.
import { readFileSync } from "node:fs";
import { indexStructureDefinitionBundle, validateResource } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import fhir from "fhir";

for (const name of ["types", "resources"]) indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${name}.json`));

function medplum(resource) {
  try {
    validateResource(resource);
    return [];
  } catch (error) {
    return [error.message];
  }
}

function fhirJs(resource) {
  const { messages } = new fhir.Fhir().validate(resource, { errorOnUnexpected: true });
  return messages.filter(({ severity }) => ["error", "fatal"].includes(severity)).map(({ message }) => message);
}

const resources = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(resources.map((resource) => ({ medplum: medplum(resource), fhir: fhirJs(resource) }))));
