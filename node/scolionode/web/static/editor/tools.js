// The tools that place something new. Each takes one stroke of the pointer, a line from press to release, per hint.

import { drawVertebra, leftFirst } from "./marks.js";

export const TOOLS = {
  lines: {
    hints: ["Drag along the upper end vertebra's upper endplate.", "Now drag along the lower end vertebra's lower endplate."],
    place: (marks, strokes) => Object.assign(marks, { lines: strokes, view: "frontal" }),
  },
  vertebra: {
    hints: ["Drag along the vertebra's upper endplate.", "Now drag along its lower endplate."],
    place: drawVertebra,
  },
  s1: {
    hints: ["Drag along the upper endplate of S1."],
    place: (marks, [stroke]) => (marks.s1 = leftFirst(stroke)),
  },
  heads: {
    hints: ["Click the centre of one femoral head.", "Now click the centre of the other, or the same point if they overlap."],
    clicks: true,
    place: (marks, strokes) => (marks.heads = strokes.map((stroke) => stroke[1])),
  },
  ruler: {
    hints: ["Drag between two marks of the ruler, far apart."],
    place: (marks, [line]) => (marks.ruler = { line, millimetres: 0 }),
    asks: "millimetres",
  },
};
