// An OpenID Connect provider on loopback. Any password is right, and a login name is also its account's one group.
const [library, port, redirect, secret] = process.argv.slice(2);
const { default: Provider } = await import(library);

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "scolionode", client_secret: secret, redirect_uris: [redirect] }],
  claims: { profile: ["name", "groups"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: `Test ${sub}`, groups: [sub] }) }),
}).listen(port, "127.0.0.1");
