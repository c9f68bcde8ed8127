// A certified OpenID provider. Its argument is JSON: the `clients`, and each person's claims in `people`.
import Provider from "oidc-provider";
import { serve } from "./loopback.mjs";

const { clients, people } = JSON.parse(process.argv[2]);
const findAccount = (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) });
const claims = { openid: ["sub"], profile: ["preferred_username", "groups"] };

await serve((issuer) => new Provider(issuer, { clients, claims, findAccount }).callback());
