// An OpenID Connect provider on loopback. Any password is right, and a login name is also its account's one group.
// Some logins get the tokens of other providers.
const [library, port, redirect, secret] = process.argv.slice(2);
const { default: Provider } = await import(library);

const ACCOUNTS = {
  keycloak: { groups: undefined },
  paths: { groups: ["/radiologist"] },
  "entra-roles": { groups: undefined, roles: ["radiologist"] },
  "entra-overage": { groups: undefined, hasgroups: true },
  nameless: { name: undefined, preferred_username: "nameless", groups: ["radiologist"] },
};

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "scolionode", client_secret: secret, redirect_uris: [redirect] }],
  claims: { profile: ["name", "preferred_username", "groups", "roles", "hasgroups"] },
  scopes: ["openid", "roles"],
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: `Test ${sub}`, groups: [sub], ...ACCOUNTS[sub] }) }),
  // Keycloak's roles are in its access token alone, which is a JWT.
  extraTokenClaims: () => ({ realm_access: { roles: ["offline_access", "radiologist"] } }),
  features: {
    resourceIndicators: {
      defaultResource: (context) => (context.oidc.params.scope?.includes("roles") ? "urn:test:account" : undefined),
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "profile", accessTokenFormat: "jwt" }),
    },
  },
}).listen(port, "127.0.0.1");
