// The reviewer's work on a study, with its undo history.

const sorted = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value);
const same = (a, b) => JSON.stringify(a, sorted) === JSON.stringify(b, sorted);

export class Work {
  #past = [];
  #future = [];
  #committed;
  #draft;

  // `draft` is a Draft of review/draft.py. `onCommit` is called after every step.
  constructor(films, draft, onCommit) {
    Object.assign(this, { films, onCommit });
    this.#draft = draft;
    const { base } = draft;
    this.base = { marks: films.map(({ key, start }) => base.films[key] ?? start), risser: base.risser, comment: base.comment };
    const marks = films.map(({ key }, n) => draft.films[key] ?? this.base.marks[n]);
    this.state = structuredClone({ marks, risser: draft.risser, comment: draft.comment });
    this.#committed = structuredClone(this.state);
  }

  get draft() {
    const { state, base } = this;
    const changed = (marks) => Object.fromEntries(this.films.flatMap(({ key }, n) => (same(state.marks[n], base.marks[n]) ? [] : [[key, marks[n]]])));
    const content = ({ marks, risser, comment }) => ({ films: changed(marks), risser, comment });
    return { version: 2, based_on: this.#draft.based_on, seen: this.#draft.seen, ...content(state), base: content(base) };
  }

  get changed() {
    return !same(this.state, this.base);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  // Ends one step of undo.
  commit() {
    if (same(this.state, this.#committed)) return;
    this.#past.push(this.#committed);
    this.#future = [];
    this.#settle(this.state);
  }

  discard() {
    this.state = structuredClone(this.base);
    this.commit();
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

  #settle(state) {
    this.state = state;
    this.#committed = structuredClone(state);
    this.onCommit();
  }
}
