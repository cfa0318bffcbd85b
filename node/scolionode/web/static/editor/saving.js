// Keeps the node's copy of a draft up to date. What the node has not acknowledged stays in the tab, and is sent again.

const RETRY_MS = 2000;
const UNANSWERED = "The node does not answer. Keep this tab open: your work is saved as soon as it does.";

const newStamp = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

// Where a window's next save stands, once it knows that the node has stored this draft.
const after = ({ stamp, films, risser, comment }) => ({ follows: stamp, stamp: newStamp(), last_saved: structuredClone({ films, risser, comment }) });

export class Saving {
  unsaved = false;
  #running = null;
  #wanted = null;
  #retry;

  // `draft()` gives the work as it is now. `onAnswer` gets the node's measurements of it, or a problem.
  constructor(study, draft, onAnswer) {
    Object.assign(this, { study, draft, onAnswer, key: `draft ${study.user} ${study.id}` });
    this.resumed = JSON.parse(sessionStorage.getItem(this.key));
    const { follows, stamp, last_saved } = this.resumed ?? after(study.draft);
    this.place = { follows, stamp, last_saved };
  }

  get body() {
    return { ...this.draft(), ...this.place };
  }

  save() {
    this.unsaved = true;
    this.#stash();
    return this.#ask("draft");
  }

  // For the numbers that only the node can work out, and for news of the study.
  preview() {
    return this.#ask(this.#wanted ?? "preview");
  }

  // Gives the node's answer to the work as it is now, after one more try to save it.
  settled() {
    return this.#ask(this.unsaved ? "draft" : "preview");
  }

  // The work has been signed, joined with another's, or given up.
  forget() {
    clearTimeout(this.#retry);
    this.unsaved = false;
    sessionStorage.removeItem(this.key);
  }

  async post(action, more = {}, query = "") {
    await this.#running;
    return this.#post(action, more, query);
  }

  #stash() {
    sessionStorage.setItem(this.key, JSON.stringify(this.body));
  }

  // One request at a time, so that an older draft never lands after a newer one.
  #ask(action) {
    this.#wanted = action;
    this.#running ??= this.#askAll().finally(() => (this.#running = null));
    return this.#running;
  }

  async #askAll() {
    let answer;
    while (this.#wanted) {
      const [action, sent] = [this.#wanted, structuredClone(this.body)];
      this.#wanted = null;
      answer = await this.#post(action);
      if (action === "draft") this.#saved(answer, sent);
      if (this.#wanted !== "draft") this.onAnswer(answer);
    }
    return answer;
  }

  #saved({ ok, status }, sent) {
    clearTimeout(this.#retry);
    if (ok) {
      this.place = after(sent);
      return this.#wanted === "draft" ? this.#stash() : this.forget();
    }
    // The page must be loaded for a new sign-in's token. The work comes through that in the tab.
    if (status === 401 || (status === 403 && !this.resumed)) this.#reload();
    else if (!(status < 500)) this.#retry = setTimeout(() => this.#ask("draft"), RETRY_MS);
  }

  #reload() {
    this.unsaved = false;
    location.reload();
  }

  async #post(action, more, query = "") {
    const headers = { "Content-Type": "application/json", "X-Token": this.study.token };
    try {
      const body = JSON.stringify({ ...this.body, ...more });
      const response = await fetch(this.study.urls[action] + query, { method: "POST", headers, body });
      return { ok: response.ok, status: response.status, ...(await response.json()) };
    } catch {
      return { ok: false, error: UNANSWERED };
    }
  }
}
