// Signs in as a GitHub App. GitHub's own library makes the tokens, and keeps each until shortly before it expires.
import { LRUCache } from "lru-cache";
import { messageOf, StackyardError } from "../../model/errors.js";
import { FORGE_TIMEOUT_MS } from "./api.js";

interface GitHubApp {
  id: string | number;
  privateKey: string;
  /** The root of GitHub's API. */
  api: string;
  /** As owner/name. The app must be installed on it. */
  repository: string;
}

type TokenSource = () => Promise<string>;

/** By the app with its key, so a key that is rotated takes effect at once. */
const installations = new LRUCache<string, TokenSource, GitHubApp>({
  max: 1000,
  fetchMethod: (_key, _stale, { context }) => findInstallation(context),
});

export async function installationToken(app: GitHubApp): Promise<string> {
  const key = JSON.stringify(app);
  try {
    const tokenSource = await installations.forceFetch(key, { context: app });
    return await tokenSource();
  } catch (error) {
    // The app may have been installed again, under another ID.
    installations.delete(key);
    const isMissing = (error as { status?: number }).status === 404;
    const cause = isMissing ? `it is not installed on ${app.repository}` : messageOf(error);
    throw new StackyardError("sync_failed", `Cannot sign in as the GitHub App ${app.id}: ${cause}`);
  }
}

async function findInstallation({ id, privateKey, api, repository }: GitHubApp): Promise<TokenSource> {
  const [{ createAppAuth }, octokit] = await Promise.all([import("@octokit/auth-app"), import("@octokit/request")]);
  const fetchInTime: typeof fetch = (url, init) =>
    fetch(url, { ...init, signal: AbortSignal.timeout(FORGE_TIMEOUT_MS) });
  const request = octokit.request.defaults({ baseUrl: api.replace(/\/+$/, ""), request: { fetch: fetchInTime } });
  const auth = createAppAuth({ appId: id, privateKey, request });
  const [owner = "", repo = ""] = repository.split("/");
  const hook = auth.hook.bind(auth);
  const { data } = await request("GET /repos/{owner}/{repo}/installation", { owner, repo, request: { hook } });
  return async () => (await auth({ type: "installation", installationId: data.id })).token;
}
