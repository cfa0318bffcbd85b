// Connects the page's events to the study that is open.

import { ACTIONS, FIELDS } from "./actions.js";
import { actionFor } from "./keys.js";
import { element } from "./panel.js";
import { Round } from "./round.js";

const round = new Round();

const BUTTONS = {
  ...ACTIONS,
  approve: (_, cause) => (cause instanceof KeyboardEvent ? round.approveByKey(cause) : round.approve()),
  reject: ({ study, conflict }) => study.maySign && !conflict && element("rejection").showModal(),
  skip: () => round.skip(),
  keep: () => round.reopen("keep"),
  drop: () => round.reopen("discard"),
  decline: () => round.reopen("decline"),
};

function run(action, cause) {
  const { editor } = round;
  if (!action || editor.busy) return;
  editor.note = "";
  action(editor, cause);
  editor.refresh();
}

addEventListener("keydown", (event) => {
  const action = actionFor(event, round.editor, BUTTONS);
  if (action) event.preventDefault();
  run(action, event);
});

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  run(BUTTONS[button?.dataset.do], button);
});

addEventListener("change", ({ target }) => run(FIELDS[target.dataset.set], target));

addEventListener("input", ({ target: { id, dataset, value } }) => {
  if (dataset.window) run(({ picture }) => picture.adjust({ [dataset.window]: Number(value) }));
  // A comment is saved as it is typed, though it is one step of undo.
  if (id === "comment") run(({ work, saving }) => ((work.state.comment = value), saving.save()));
});

addEventListener("submit", ({ submitter }) => submitter?.value === "reject" && round.reject(element("reason").value));
addEventListener("beforeunload", (event) => round.atRisk && event.preventDefault());
addEventListener("popstate", () => location.reload());
// A colleague, or another window, may have changed the study meanwhile.
addEventListener("focus", () => round.editor.busy || round.editor.saving.settled());
