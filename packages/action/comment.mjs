// Keeps one comment on a pull request up to date.
import { annotate, input, variable } from "./runner.mjs";

const PAGE_SIZE = 100;
const MAX_LENGTH = 65_000;
const TRUSTED = ["OWNER", "MEMBER", "COLLABORATOR"];

/** A failure is only noted, since a fork's pull request has no right to write. @param {number} pull @param {string} title @param {string} report */
export async function comment(pull, title, report) {
  const marker = `<!-- wasm-preexec ${encodeURIComponent(title)} -->`;
  const body = `${marker}\n${shortened(report)}`;
  try {
    const earlier = await find(pull, marker);
    if (!earlier) await request("POST", `issues/${pull}/comments`, { body });
    else if (earlier.body !== body) await request("PATCH", `issues/comments/${earlier.id}`, { body });
  } catch (error) {
    const cause = /** @type {Error} */ (error).message;
    annotate("notice", `The report is in the job summary, and not in a comment: ${cause}`);
  }
}

/** @param {string} report */
function shortened(report) {
  if (report.length <= MAX_LENGTH) return report;
  return `${report.slice(0, report.lastIndexOf("\n", MAX_LENGTH))}\n\nThe job summary has the rest.`;
}

/** Anyone can write the marker, and could then edit the report. @param {number} pull @param {string} marker */
async function find(pull, marker) {
  for (let page = 1; ; page++) {
    /** @type {{ id: number, body?: string, user?: { type: string }, author_association: string }[]} */
    const comments = await request("GET", `issues/${pull}/comments?per_page=${PAGE_SIZE}&page=${page}`);
    const ours = comments.find(
      ({ body, user, author_association }) =>
        body?.startsWith(marker) && (user?.type === "Bot" || TRUSTED.includes(author_association)),
    );
    if (ours || comments.length < PAGE_SIZE) return ours;
  }
}

/** @param {string} method @param {string} path @param {object} [body] */
async function request(method, path, body) {
  const response = await fetch(`${variable("GITHUB_API_URL")}/repos/${variable("GITHUB_REPOSITORY")}/${path}`, {
    method,
    headers: {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${input("token")}`,
      "content-type": "application/json",
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  if (response.status === 403) throw new Error("the token lacks `pull-requests: write`, as it does for a fork.");
  if (!response.ok) throw new Error(`GitHub answered with status ${response.status}.`);
  return response.json();
}
