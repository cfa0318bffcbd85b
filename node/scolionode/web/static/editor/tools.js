// The tools that place something new. A tool takes one point, or one line, for each of its steps.

import * as M from "./marks.js";

const SHORTEST_LINE = 3;

const lineSteps = (...places) => places.map((place) => ({ size: 2, hint: `Drag along ${place}.` }));

export const TOOLS = {
  lines: {
    steps: lineSteps("the upper end vertebra's upper endplate", "the lower end vertebra's lower endplate"),
    place: (marks, lines) => void (marks.lines = lines),
  },
  vertebra: { steps: lineSteps("the vertebra's upper endplate", "its lower endplate"), place: M.drawVertebra },
  s1: { steps: lineSteps("the upper endplate of S1"), place: (marks, [line]) => M.setS1(marks, M.leftFirst(line)) },
  ruler: {
    steps: [{ size: 2, hint: "Drag between two marks of the ruler, far apart." }],
    place: (marks, [line]) => void (marks.ruler = { line, millimetres: 0, confirmed: false }),
    asks: "millimetres",
  },
};

// For any set of review/points.py.
export function pointsTool({ places }) {
  return {
    steps: places.map(([, place]) => ({ size: 1, hint: `Click ${place}.` })),
    place: (marks, found) => places.forEach(([name], n) => (marks.points[name] = found[n][0])),
  };
}

// A tool in use. The keyboard moves `cross` and sets a point there.
export class Placing {
  finished = [];
  begun = [];

  constructor(tool, cross) {
    Object.assign(this, { tool, cross });
  }

  get step() {
    return this.tool.steps[this.finished.length];
  }

  get hint() {
    return `${this.begun.length ? "Now set its other end." : this.step.hint} Esc cancels.`;
  }

  get sketches() {
    return [...this.finished, ...this.begun.map((start) => [start, this.cross])];
  }

  // A line's second end must lie apart from its first, so a click begins a line as a drag does.
  set(point = this.cross) {
    if (this.begun.length && M.length([this.begun[0], point]) < SHORTEST_LINE) return;
    this.begun.push([...point]);
    if (this.begun.length === this.step.size) this.finished.push(this.begun.splice(0));
  }
}
