// The reviewer's way through the worklist. The next study is fetched ahead, and is shown while the node signs the last.

import { Editor } from "./editor.js";
import { element } from "./panel.js";
import { Picture } from "./picture.js";

const AHEAD = { "X-Refresh": "1" }; // The script asks, and not its user.
const SHORTEST_LOOK_MS = 500;
const GOOD_NEWS_MS = 4000;

// The node may share its processor with the browser, and the next study comes first. A hidden tab draws no frame.
const painted = () => new Promise((done) => (requestAnimationFrame(() => requestAnimationFrame(done)), setTimeout(done, 500)));

function prepared(root) {
  const study = JSON.parse(root.dataset.study);
  const earlier = Object.fromEntries(Object.entries(study.earlier).map(([view, film]) => [view, new Picture(film)]));
  return { root, study, pictures: { today: study.films.map((film) => new Picture(film)), earlier } };
}

// Nothing when the page is not an editor's, as after a sign-in has expired.
async function fetchStudy(address) {
  const html = await fetch(address, { headers: AHEAD }).then((response) => response.text(), () => "");
  const root = new DOMParser().parseFromString(html, "text/html").getElementById("editor");
  if (!root) return null;
  const page = prepared(root);
  const { study, pictures } = page;
  const compared = pictures.earlier[study.films[study.first]?.start.view];
  Promise.all(pictures.today.map((picture) => picture.load(AHEAD))).then(() => compared?.load(AHEAD));
  return page;
}

export class Round {
  signing = null; // Of the last study, until the node has answered.
  #ahead = {};
  #skipped = [];

  constructor() {
    this.#open(prepared(element("editor")));
    this.#fetchAhead();
  }

  // Closing the tab now could lose something.
  get atRisk() {
    return Boolean(this.editor.saving.unsaved || this.signing);
  }

  approve() {
    const { editor } = this;
    if (editor.placing || editor.dragging) editor.note = "Finish this first, or press Esc.";
    else return this.#sign("approve");
  }

  // A key that is held down, pressed twice or pressed early must not approve a study that nobody has seen.
  approveByKey({ repeat }) {
    if (!repeat && performance.now() - this.editor.shownAt >= SHORTEST_LOOK_MS) return this.approve();
    this.editor.note = this.editor.shownAt ? "This study has only just opened. Press A again to approve it." : "The films are not on screen.";
  }

  reject(reason) {
    return this.#sign("reject", { comment: reason });
  }

  skip() {
    return this.#while(async ({ saving, study }) => {
      // Until it is signed, the last study is still on the list.
      if (this.signing && !(await this.signing)) return;
      const [next] = await Promise.all([this.#following(), saving.unsaved && saving.settled()]);
      if (saving.unsaved) return;
      this.#skipped = [...this.#skipped.filter((id) => id !== study.id), study.id];
      if (!next) return this.#leave(study.urls.worklist);
      this.#show(next);
      this.#fetchAhead();
    });
  }

  // Has the node join or drop a draft, and shows the study anew.
  reopen(action) {
    return this.#while(async (editor) => {
      const answer = await editor.saving.post(action);
      if (!answer.ok) return editor.take(answer);
      editor.saving.forget();
      return this.#leave(answer.next);
    });
  }

  #sign(action, more) {
    if (!this.editor.study.maySign) return;
    if (this.editor.conflict) return element("conflict").querySelector("button:not([hidden])").focus();
    return this.#while(async (editor) => {
      // Each failure is seen before more is signed.
      if (this.signing && !(await this.signing)) return;
      const [checked, next] = await Promise.all([editor.saving.settled(), this.#following()]);
      if (checked.status === 401) return this.#leave(editor.study.urls.page);
      if (!checked.ok || checked.conflict || (checked.error && action === "approve")) return;
      if (next) return this.#moveOn(next, () => editor.saving.post(action, more, "?moved-on"));
      const answer = await editor.saving.post(action, more);
      return answer.ok ? this.#leave(editor.study.urls.worklist) : editor.take({ ...answer, error: answer.error && `Sign it again. ${answer.error}` });
    });
  }

  #moveOn(next, sign) {
    const [name, { id, urls }] = [element("editor").querySelector("h1").textContent, this.editor.study];
    const notice = Object.assign(document.createElement("p"), { className: "notice plain", textContent: "Signing the last study…" });
    element("outcomes").append(notice);
    this.#show(next);
    this.signing = painted().then(sign).then(({ ok, said, error, conflict }) => {
      this.signing = null;
      const back = Object.assign(document.createElement("a"), { href: urls.page, textContent: "Go back and sign it again" });
      notice.className = `notice ${ok ? "good" : "bad"}`;
      notice.replaceChildren(...(ok ? [said] : [`The study of ${name} may not have been signed. ${error ?? conflict.text} `, back]));
      if (ok) setTimeout(() => notice.remove(), GOOD_NEWS_MS);
      else this.#skipped.push(id);
      // It may have been this patient's earlier visit.
      this.editor.saving.preview();
      this.#fetchAhead();
      return ok;
    });
  }

  // The editor takes no other action meanwhile, nor after one that leaves the page.
  async #while(task) {
    const { editor } = this;
    if (editor.busy) return;
    editor.busy = true;
    editor.refresh();
    editor.busy = Boolean(await task(editor));
    editor.refresh();
  }

  async #leave(address) {
    if (this.signing && !(await this.signing)) return false;
    location.assign(address);
    return true;
  }

  #open({ study, pictures }) {
    this.editor = new Editor(study, pictures, this.editor?.earlierShown ?? innerWidth > 900);
  }

  #show(page) {
    this.#ahead = {};
    this.editor.close();
    element("notice")?.remove();
    element("editor").replaceWith(page.root);
    history.pushState(null, "", page.study.urls.page);
    scrollTo(0, 0);
    this.#open(page);
    const { editor } = this;
    painted()
      .then(() => editor.saving.post("preview", {}, "?shown"))
      .then((answer) => editor.work.canUndo || editor.take(answer));
  }

  // After this study's own films, which would otherwise wait for the node.
  async #fetchAhead() {
    const { editor } = this;
    await Promise.all(editor.viewer.panes.map(({ picture }) => picture.loading));
    if (editor === this.editor && !this.signing) await this.#following();
  }

  // The list is asked each time, since colleagues work on it too. The copy that was fetched ahead serves if it still fits.
  async #following() {
    const { editor } = this;
    const query = new URLSearchParams(this.#skipped.map((id) => ["skipped", id]));
    const asked = fetch(`${editor.study.urls.following}?${query}`, { headers: AHEAD });
    const { page, changes } = await asked.then((response) => response.json()).catch(() => ({}));
    if (!page || editor !== this.editor) return null;
    if (this.#ahead.page !== page || this.#ahead.changes !== changes) this.#ahead = { page, changes, study: fetchStudy(page) };
    return this.#ahead.study;
  }
}
