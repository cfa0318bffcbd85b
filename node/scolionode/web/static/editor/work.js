// The reviewer's work on a study: its undo history, and the draft that the node keeps of it.

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Work {
  #past = [];
  #future = [];
  #committed;
  #saving = null;
  #wanted = null;

  // `onAnswer` gets the node's measurements of the draft, or a problem.
  constructor(study, onAnswer) {
    this.study = study;
    this.onAnswer = onAnswer;
    // What the node has not yet acknowledged stays in the tab, through a reload or a new sign-in.
    this.stash = `draft ${study.user} ${study.urls.draft}`;
    const stashed = JSON.parse(sessionStorage.getItem(this.stash));
    const { based_on, films, risser, comment } = stashed ?? study.draft;
    Object.assign(this, { basedOn: based_on, risser, comment });
    this.marks = study.films.map((film) => structuredClone(films[film.uid] ?? film.start));
    this.#committed = structuredClone(this.marks);
    if (stashed) this.save();
  }

  get draft() {
    const changed = this.study.films.flatMap((film, n) => (same(this.marks[n], film.start) ? [] : [[film.uid, this.marks[n]]]));
    return { based_on: this.basedOn, seen: this.study.draft.seen, films: Object.fromEntries(changed), risser: this.risser, comment: this.comment };
  }

  get changed() {
    return Object.keys(this.draft.films).length > 0;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  // Ends one step of undo.
  commit() {
    if (same(this.marks, this.#committed)) return;
    this.#past.push(this.#committed);
    this.#future = [];
    this.#settle(this.marks);
  }

  undo() {
    if (!this.canUndo) return;
    this.#future.push(this.#committed);
    this.#settle(this.#past.pop());
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.#committed);
    this.#settle(this.#future.pop());
  }

  #settle(marks) {
    this.marks = marks;
    this.#committed = structuredClone(marks);
    this.save();
  }

  save() {
    sessionStorage.setItem(this.stash, JSON.stringify(this.draft));
    this.#ask("draft");
  }

  // During a drag, for the numbers that only the node can work out.
  preview() {
    this.#ask(this.#wanted ?? "preview");
  }

  // One request at a time, so that an older draft never lands after a newer one.
  #ask(action) {
    this.#wanted = action;
    this.#saving ??= this.#askAll().finally(() => (this.#saving = null));
  }

  async #askAll() {
    while (this.#wanted) {
      const action = this.#wanted;
      this.#wanted = null;
      const answer = await this.#post(action, this.draft);
      if (this.#wanted === "draft") continue;
      if (answer.ok && action === "draft") sessionStorage.removeItem(this.stash);
      this.onAnswer(answer);
    }
  }

  // Approves, rejects or discards. The node's answer names the page to open next.
  async finish(action, more = {}) {
    await this.#saving;
    const answer = await this.#post(action, { ...this.draft, ...more });
    if (!answer.ok) return this.onAnswer(answer);
    sessionStorage.removeItem(this.stash);
    location.assign(answer.next);
    return true;
  }

  async #post(action, body) {
    const headers = { "Content-Type": "application/json", "X-Token": this.study.token };
    try {
      const response = await fetch(this.study.urls[action], { method: "POST", headers, body: JSON.stringify(body) });
      // Not in the middle of a drag, which has not been stashed yet.
      if (response.status === 401 && action !== "preview") location.reload();
      return { ok: response.ok, ...(await response.json()) };
    } catch {
      return { ok: false, error: "The node does not answer. Your work is kept in this tab: try again in a moment." };
    }
  }
}
