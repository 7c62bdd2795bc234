"""Seeded random programs, each of which must give the same compiled as it does in Python.

`source_of(seed)` is a module that defines `program(a, b, v, i, j, x, random)`, and any
`arguments(seed)` suit any program. It returns a flat tuple of numbers and arrays, some of which
may be NaN or infinite. Variables that do not outlive their block are folded into `trace`. A few
calls raise IndexError or ZeroDivisionError, and NumPy warns of overflow and invalid values.

Rounding to float32 decides nothing: every float is a small multiple of a power of two, except in
the kinds `rough`, `roughs` and `curve`, which flow only into results. Compare those with both an
absolute and a relative tolerance. What a loop stores is reduced or grows only by addition.

Programs are filled in from templates, whose holes are:

    {int}    an expression of that kind       {$int}  a variable, the same throughout the template
    {@row}   one of the kind's first line     {+int}  a new variable, for the rest of the template
    {int:e}  one that may read the int `e`    {=int}  a new variable, for the statements after it

`T` stands for any one kind, `{block}` for statements, and `{body}` for those of a loop.
"""

import ast
import re
from random import Random

import numpy as np

# Forms are separated by semicolons. A kind's first line has its simplest forms, which for an array
# are views that may be written. Only the contiguous `a`, `b` and `v` are reshaped into views.
# grid: int64 [4, 5]; row: int64 [5]; column: int64 [4]; part: int64 of varying length;
# vec, odds, roughs: float [6]; bytes: uint8 [6]; signed: int8 [6]; mask: bool [4, 5].
EXPRESSIONS = """
digit: 0; 1; 2; 3
axis: 0; 1; -1
order: <; <=; >; >=; ==; !=
index: i; j; {digit}; 3 - i
    {int} % 4; min(abs({int}), 3); {column}.argmax(); np.argmin({column}); int({flag})
    random.integers(4); random.choice(4); {byte} % 4 + np.int64(0); np.clip({int}, 0, 3)
small: {index}; i - j; -{index}; -2; 2
    {int} % 5 - 2; np.sign({int}); random.integers(-i, 2); random.choice([-1, 2], p=[0.25, 0.75])
divisor: 2; 3; -3; 7; j + 1; -1 - i
int: {small}; {grid}[{index}, {small}]; {row}[{small}]; {point}.row; len({$list}); {$count}
    {int} + {int}; {int} - {int}; {int} * {small}; {int} // {divisor}; {int} % {divisor}; -{int}
    {small} ** {index}; {int} << {index}; {int} >> {index}; {int} & {int}; {int} ^ {int}; ~{int}
    {int} | {small}; abs({int}); min({int}, {int}); max({int}, {int}, {small}); {int} or {int}
    {int} if {flag} else {int}; {int} and {int}; {flag} + {int}; divmod({int}, {divisor})[{axis}]
    int({fine}); round({fine}); math.floor({fine}); math.ceil({fine}); int({byte}); int({int8})
    (i > {digit}) + (x > j); ~(i < j); int({truth} + {truth}); {truth} + {truth} + 1
    {grid}.sum(); {row}.max(); np.min({column}); {part}.sum(); len({part}); {mask}.sum()
    np.count_nonzero({grid}); np.trace({grid}); {grid}.argmax(); {row} @ ({row} % 3)
    {grid}[{mask}].sum(); np.prod({column} % 3 + 1); int({bytes}.sum()); {signed}.sum()
    sum({int:e} for e in {items}); sum({flag:e} for e in {items} if {flag:e}); sum({list})
    max({int:e} for e in {row}); min([{int:e} for e in {items}], default=-1); {$list}.count({small})
    min(range(4), key=lambda e: {int:e}); next((e for e in {items} if {flag:e}), -1); len({cells})
    MOVES[{index}][{axis}]; SCORES.get({int}, -1); LINES[{index}][{int} % 3]; TABLE[{index}, {axis}]
    first_above({items}, {small}); {point}.distance({point}); sorted({row})[{small}]; {$big} % 10
    {odds}.argmax(); np.argmin({odds}); np.isnan({odds}).sum(); len(np.argwhere({mask}))
    np.logical_and({odds}, {vec}).sum(); np.logical_or({odds} > 0, {odds} != {odds}).sum()
kept_int: {int} % 23; {int} % -7; {int} % 17 - 8; min(max({int}, -20), 20); {small}
big: 16777217 + i; 2**31 - 1 - j
    ({big} * 1103515245 + 12345) % 2**31; {big} ^ {big} >> 7; ({big} * 75 + int({int})) % 65537
quarter: x; -x; 0.25; -1.5; 2.0; {small} / 4
float: {quarter}; {vec}[{small}]
    {float} + {float}; {float} - {int}; {float} * {small}; -{float}; abs({float}); float({int})
    {fine} // {step}; {float} % {step}; min({float}, {float}); max({float}, {int}, {quarter})
    {float} if {flag} else {float}; np.floor({fine}); np.rint({fine}); np.ceil({fine}); {int} / 4
    np.clip({float}, -1.5, j); np.sign({float}); np.maximum({float}, {float}); {float} or {quarter}
    {vec}.sum(); {vec}.max(); min({vec}); {column}.mean(); {vec}[{vec} > {quarter}].sum()
    sum(p * q for p, q in zip({vec}, {row} % 3)); WEIGHTS[{index}]; random.choice({vec})
    np.where({flag}, {float}, {float}) + 0; math.fmod({float}, {step}); {byte} / 4
step: 0.25; 0.75; -1.5; 2.0; -0.5
fine: {float}; {float} / 2; {float} * {quarter}; {quarter} ** 2; 2.0 ** {small}; {vec} @ {vec}
kept_float: {float} % 5.75 - 3; min(max({float}, -4.0), 4.0); np.clip({float}, -3.0, 3.0); {quarter}
truth: {@row}[{index}] > {digit}; v[{small}] < x; b[{index}] >= 128
    {mask}[{index}, {small}]; ~{truth}; {truth} ^ {truth}; {truth} + {truth}; {truth} * {truth}
flag: {int} {order} {small}; {float} {order} {quarter}; {truth}; {index} {order} {index}
    {int} {order} {int}; {fine} {order} {float}; {small} {order} {int} {order} {int}; not {flag}
    {flag} and {flag}; {flag} or {flag}; {flag} and {flag} or {flag}; not {int}; bool({float})
    {int} in (0, 2, 3); {int} not in {list}; {int} in SCORES; {cell} in {cells}; {int} % 2 == 0
    any({flag:e} for e in {items}); all({flag:e} for e in {items}); {mask}[{index}].any()
    np.all({row} >= {small}); np.array_equal({row}, {row}); {cell} == {cell}; {byte} > {byte}
    {odd} {order} {odd}; not {odd} {order} {float}; math.isnan({odd}); np.isfinite({odd})
    np.logical_and({odd}, {float}); np.logical_not({odd}); np.logical_xor({int}, {odd})
    random.integers(2) == 0; -1 <= {odd} < {float}; {int8} < {small}; not {$list}
byte: {bytes}[{small}]; b[{index}]
    {byte} + {byte}; {byte} - {byte}; {byte} * {byte}; {byte} + 200; {byte} - j; ~{byte}; -{byte}
    {byte} << i; {byte} >> j; {byte} // 3; {byte} ** 2; {bytes}.max(); sum({bytes})
    max({byte}, {byte}); np.uint8({int} % 256); {byte} if {flag} else {byte}
int8: {signed}[{small}]
    {int8} + {int8}; {int8} * 3; {int8} - 100; -{int8}; abs({int8}); {int8} // 5; {int8} % -7
wild: math.nan; np.inf; -math.inf; x * math.inf; np.sqrt(-1 - v[i] ** 2); {quarter}; v[{index}]
odd: {wild}; {odds}[{small}]
    min({odd}, {odd}); max({odd}, {odd}); np.minimum({odd}, {odd}); np.maximum({odd}, {odd})
    {odds}.max(); np.min({odds}); max({odds}); np.clip({odd}, -1, 2); {odd} - {wild}; abs({odd})
    {odd} if {flag} else {quarter}; {odd} or {quarter}; np.sign({odd}); np.floor({odd}); -{odd}
odds: np.where({vec} > {quarter}, {wild}, {vec}); np.where(b > 99, v, np.nan); v * np.inf
    np.minimum({odds}, {odds}); np.maximum({vec}, {odd}); np.clip({odds}, -2, 1); {odds}[::-1]
curve: np.tanh({odd}); math.tanh({odd}); math.atan({odd}); np.exp(-abs({odd}))
unit: {quarter}; {float} % 4 - 2; min(max({float}, -3), 3)
rough: math.sin({unit}); np.cos({unit}); math.exp({unit} / 2); random.random(); random.normal()
    np.tanh({rough}); math.sin({rough}); ({rough} + {rough}) / 2; {rough} * math.cos({unit})
    math.sqrt(abs({float}) % 9); np.log(1 + abs({float})); math.atan2({float} + 0.1, {float})
    np.arctan2({float}, abs({float}) + 1); math.hypot({unit}, {unit}); np.hypot({unit}, 1)
    {unit} / {divisor}; {rough} / (1 + abs({float})); abs({unit}) ** 1.5; {roughs}.mean()
    np.linalg.norm({vec} % 2); random.uniform(-1, j); random.normal({unit}, 0.5); math.pi * x / 4
    random.standard_normal(); {rough} if {flag} else {rough}; math.log(abs({int}) + 2)
roughs: np.sin({vec} % 4); np.tanh({vec}); random.random(6); random.normal(size=6); {bytes} / 255
    np.exp(-abs({vec})); np.sqrt(abs({vec})); np.cos({roughs}); {roughs} * 0.3 + {rough} / 2
grid: a; a; a; a; {grid}[::-1]; np.flip({grid}, {axis}); a.ravel().reshape(4, -1)
    {grid}.copy(); {grid} + {small}; ({grid} * {row} - TABLE) % 5; np.where({mask}, {grid}, {small})
    np.roll({grid}, {small}, {axis}); np.rot90({grid}, 2); np.fliplr({grid}); np.sort({grid})
    {grid}.T.copy().reshape(4, 5); {grid}[{column} % 4]; np.zeros((4, 5), int); {mask}.astype(int)
    {grid} if {flag} else {grid}; ({column}[:, None] - {row}) % 4; {grid}.cumsum(axis={axis}) % 6
    np.pad({grid}, 1)[:4, 2:]; np.stack([{row}, {row}, {row}, {row}]); np.minimum({grid}, {row})
row: {grid}[{index}]; {grid}.T[:, {index}]; {row}[::-1]; a.ravel()[j::4]; a.reshape(5, 4)[:, i]
    {row}.copy(); {row} + {small}; ({row} - {row}) % 7; -{row}; {row} // {divisor}; np.flip({row})
    {row} if {flag} else {row}; {grid}.sum(axis=0) % 9; {grid}.max(0); {grid}.argmin(axis=0)
    np.roll({row}, {small}); np.sort({row}); np.argsort({row} * 5 + np.arange(5)); {row}[{row} % 5]
    np.append({column}, {small}); np.array([{kept_int:e} for e in range(5)]); np.full(5, {small})
    np.concatenate([{row}[:2], {column}[1:]]); {vec}[1:].astype(int); random.permutation(5)
    random.integers(0, 4, size=5); random.permutation({row}); np.clip({row}, -1, j); TABLE[i] + j
column: {grid}[:, {small}]; {grid}.T[{index}]; {row}[1:]; {row}[-2::-1]
    {mask}.sum(axis=1); {grid}.min(axis=-1); np.diagonal({grid}).copy(); {grid} @ {row} % 5
    {grid}[np.arange(4), {column} % 5]; random.choice(6, 4, replace=False); {grid}.argmax(1)
part: {row}[{index}:]; {row}[:{small}]; {column}[{index}::-2]; a.ravel()[i : i + j + 2]
    {part}[1:]; {part}[::-1]; {part} + {small}; {row}[{row} > {small}]; np.flatnonzero({row})
vec: v; v; v; {vec}[::-1]; v.reshape(2, 3).ravel()
    {vec}.copy(); {vec} + {quarter}; np.clip({vec} * {small}, -4, 4); ({vec} - {vec}) % 3; -{vec}
    np.floor({vec} * {vec}) % 4; np.where({bytes} > 99, {vec}, {quarter}); np.roll({vec}, {small})
    np.sort({vec}); np.maximum({vec}, {vec}); np.abs({vec}); {vec} if {flag} else {vec}; np.ones(6)
    {vec}.cumsum() % 4; np.round({vec} / 2); {vec}[{bytes} % 6]; {vec}.reshape(3, 2).T.flatten()
bytes: b; b; {bytes}[::-1]
    {bytes} + {bytes}; {bytes} - 1; {bytes} * 3; ~{bytes}; {bytes} >> i; {bytes} ^ {byte}
    {bytes}.copy(); {signed}.astype(np.uint8); np.sort({bytes}); np.minimum({bytes}, {byte})
signed: {bytes}.astype(np.int8)
    {signed} * 2; {signed} + {signed}; -{signed}; np.abs({signed}); {signed} // 3; {signed} >> 1
mask: {grid} {order} {small}; {grid} % 2 == 0
    {grid} {order} {row}; ~{mask}; {mask} & {mask}; {mask} | {mask}; {mask} + {mask}; {mask}[::-1]
    np.logical_and({grid}, {grid} - 1); np.logical_not({grid}); {grid}.astype(bool)
list: [{small}, {small}]; [i, j, 2]; list({column})
    [{kept_int:e} for e in {items} if {flag:e}]; {list}[:3] + [{kept_int}]; [{small}] * {index}
    sorted({list}); {list}[::-1]; {list} if {flag} else {list}; list(reversed({list})); {list}[1:]
cell: i, j; {index}, {index}
cells: [{cell}]; [{cell}, {cell}]
    [(e, {index}) for e in range(4) if {flag:e}]; {cells}[:2] + [{cell}]; {cells}.copy()
    [(p, q) for p in range(2) for q in range(4) if a[p, q] > {small}]
point: Point(i, j); Point({small}, column={small}); Point({index})
    {point}._replace(row={kept_int}); Point(*MOVES[{index}]); {point} if {flag} else {point}
items: range({index}); {row}; range({small}, 4); {column}; {$part}; {$list}[:5]; LINES[{index}]
    range(4, {small}, -2); reversed({row}); ({small}, {small}, 3); {part}; a.ravel()[::3]
"""

# In statements a bar with no space before it starts a line, and each `>` after it indents that.
STATEMENTS = """
name: {=T} = {T}; {=T} = {T}; {=T} = {$T}; {=int}, {=float} = {kept_int}, {kept_float}
    {=int}, {=index} = {cell}; {=list} = []| {=list}.append({kept_int})
change: {$T} = {T}; {$T} = {T}; {$T} = {T}; {=T} = {$T}| {$T} = {T}
    {=T} = {T}| {$T}, {=T} = {=T}, {$T}
    {$int} += {small}; {$int} -= {kept_int}; {$int} //= {divisor}; {$int} ^= {index}
    {$float} += {quarter}; {$float} *= -1; {$float} %= {step}; {$byte} += {byte}; {$int8} *= 3
    {$rough} += np.tanh({rough}) / 4; {$flag} |= {flag}; {$int}, {=int} = {kept_int}, {$int}
write: {@grid}[{index}, {small}] = {kept_int}; {@grid}[{cell}] += {small}; {@grid}[{mask}] = {small}
    {@row}[{small}] = {kept_int}; {@column}[{index}] -= {small}; {@vec}[{small}] = {kept_float}
    {$row}[{small}] = {kept_int}; {$row} += {small}; {$row}[1:] = {$row}[:-1]; {$column} *= -1
    {$row} += {row}| {$row} %= 7; {$grid} -= {row}| {$grid} %= 5; {$grid}[:] = {$grid}[::-1]
    {$part} += {small}; {@part}[:] = {small}; {$vec} -= {quarter}; {$vec}[{$vec} < x] *= -1
    {@grid}[{index}] = {row} % 9; {@grid}[i : i + 2, j:] += 1; {@grid}.T[{small}] = {kept_int}
    {@row}[{row} % 5] += 1; {@grid}[{column} % 4, {column} % 5] = {small}; {@row}.fill({small})
    v[[0, i + 1]] = v[[i + 1, 0]]; a[i], a[j] = a[j], a[i]; {@row}[{index}] = {kept_float}
    {@bytes}[{small}] += {byte}; {$bytes} -= {bytes}; {$bytes} *= 5; {$signed} += 100
    {$mask}[{cell}] = {flag}; {$mask} ^= {mask}; {$odds}[{index}] = {odd}; {$roughs} *= 0.7
    random.shuffle({@row}); random.shuffle({@grid}); random.shuffle({@vec}); bump({@row}, {small})
    v.reshape(2, 3)[{axis}] += {quarter}; v[j], v[-1] = v[-1], v[j]; a[1:] += a[:-1]| a[:] %= 4
lists: {$list}.append({kept_int}); {$list}.insert({small}, {kept_int}); {$list} += [{small}, i]
    {$list}.extend({column}); {$list}.reverse(); {$list}.sort(); push({$list}, {kept_int})
    {=int} = {$list}.pop() if {$list} else -1; if {$list}:|> {$list}[{int} % len({$list})] -= 1
    if len({$list}) > 1:|> {$list}[-1] = {$list}.pop(0); if j in {$list}:|> {$list}.remove(j)
    {$cells}.append({cell}); {$cells}.insert(0, {cell}); push({$cells}, {cell})
    if {$cells}:|> {@grid}[{$cells}.pop({axis} % len({$cells}))] += 1; random.shuffle({$list})
branch: if {flag}:|> {block}; if {flag}:|> {block}| else:|> {block}; if {int} % 3:|> {block}
    if {flag}:|> {block}| elif {flag}:|> {block}| else:|> {block}; if {flag}:|> {$T} = {T}
    if {flag}:|> {=T} = {T}|> {block}| else:|> {=T} = {T}; if {flag}:|> {$T} = {T}|> {block}
    if {flag}:|> {=T} = {T}| elif {flag}:|> {block}|> {=T} = {T}| else:|> {=T} = {T}
    if ({+int} := {kept_int}) > {small}:|> {block}
    if i > 1:|> {+T} = {T}|> {block}| if i > 2:|> {$T} = {+T}
loop: for {+int} in {items}:|> {body}; for {+index} in range({index}, 4):|> {body}
    for {+row} in {grid}:|> {body}; for {+index}, {+row} in enumerate({grid}):|> {body}
    for {+int}, {+float} in zip({row}, {vec}):|> {body}; for {+column} in {grid}.T:|> {body}
    for {+byte} in {bytes}:|> {body}; for {+index}, {+int} in {$cells}[:4]:|> {body}
    for {+index}, ({+int}, _) in MOVES.items():|> {body}; for {+T} in ({T}, {T}):|> {body}
    for {+int} in {items}:|> if {flag}:|>> break|> {body}| else:|> {block}
    for {+index} in range(i + 1):|> {=T} = {T}|> {body}| {=index} = {+index}
    for _ in {items}:|> {+T} = {$T}|> if {flag}:|>> {$T} = {T}|> {body}
    {=T} = {$T}| for {+int} in {items}:|> {=T} = {$T}|> {$T} = {T}|> {body}
    {+count} = 0| while {+count} < 4 and {flag}:|> {+count} += 1|> {body}
    {+count} = j| while True:|> {+count} += 1|> if {+count} > 5 or {flag}:|>> break|> {body}
    {+count} = 3| while {+count} > i:|> {+count} -= 1|> {body}| else:|> {block}
    {+count} = 5| while {$list} and {+count}:|> {+count} -= 1|> {+int} = {$list}.pop()|> {body}
jump: if {flag}:|> break; if {flag}:|> continue; if {flag}:|> {block}|> break
    if {flag}:|> continue| elif {flag}:|> break
fault: {=int} = {row}[{small} + {index}]; {=int} = 12 // (i - j); {=float} = x % (i + j)
    {@grid}[{index} + {index}, j] = 1; {=int} = {$list}[{small}]; {=int} = LINES[i][{index}]
"""

# The kinds of variable, and how each is turned into an integer for `trace`, if it is exact.
DIGESTS = {
    **dict.fromkeys(["int", "index", "count", "big"], "@ % 1009"),
    **dict.fromkeys(["flag", "byte", "int8"], "int(@)"),
    **dict.fromkeys(["row", "column", "bytes", "signed"], "int(@.sum()) + int(@[0])"),
    **dict.fromkeys(["grid", "mask"], "@.sum() + @[1, 2]"),
    **dict.fromkeys(["rough", "roughs", "curve"]),
    "odds": "np.isnan(@).sum() + 7 * (@ > 0).sum()",
    "float": "int(@ * 4)",
    "vec": "int(@.sum() * 4 + @[0] * 4)",
    "odd": "int(@ != @) + 2 * int(@ > 0)",
    "part": "len(@) + @.sum() + @[:1].sum()",
    "list": "sum((p + 1) * (q + 50) for p, q in enumerate(@))",
    "cells": "sum((e + 1) * (4 * p + q + 1) for e, (p, q) in enumerate(@))",
    "point": "@.row + 3 * @.column",
}
RESULTS = {kind: DIGESTS[kind] for kind in ["part", "list", "cells"]}
RESULTS |= {"point": "@.row, @.column", "big": "@, @ % 1009"}
KINDS = [kind for kind in DIGESTS if kind not in ("index", "count")]
KINDS += 2 * ["int", "row", "list"] + ["float", "grid", "vec", "cells"]

# What a helper's caller may pass for each of the program's own parameters.
PARAMETERS = {
    "a": ["a", "a", "{grid}.copy()"],
    "b": ["b"],
    "v": ["v", "v", "{vec}.copy()"],
    "i": ["i", "j", "int({index})"],
    "j": ["j", "3 - i", "{digit}"],
    "x": ["x", "-x", "0.5"],
    "random": ["random"],
}
DEFINITIONS = {
    "MOVES": "MOVES = {0: (0, 1), 1: (1, 0), 2: (0, -1), 3: (-1, 0)}",
    "SCORES": "SCORES = {-1: 4, 0: 7, 2: -3, 5: 1}",
    "LINES": "LINES = [(0, 1, 2), (3, -1, 2), (0, 3, 1), (2, 2, -2)]",
    "WEIGHTS": "WEIGHTS = (0.5, -1.25, 2.0, 0.0)",
    "TABLE": "TABLE = np.arange(20).reshape(4, 5) % 7 - 2",
    "Point": "from typing import NamedTuple\nclass Point(NamedTuple):\n row: int\n column: int = 1"
    "\n def distance(self, to):\n  return abs(self.row - to.row) + abs(self.column - to.column)",
    "first_above": "def first_above(items, limit):\n for place, item in enumerate(items):"
    "\n  if item > limit:\n   return place\n return -1",
    "bump": "def bump(row, by=1):\n if by < 0:\n  return\n row += by",
    "push": "def push(stack, item):\n stack.append(item)",
}
HOLE = re.compile(r"\{([$@+=]?)(\w+)(:e)?\}")


def rules_of(text):
    """Parse a grammar into the lines of templates for each name."""
    parts = re.split(r"^(\w+):", text, flags=re.MULTILINE)[1:]
    return {
        name: [line.strip().split("; ") for line in lines.strip().splitlines()]
        for name, lines in zip(parts[::2], parts[1::2], strict=True)
    }


RULES = rules_of(EXPRESSIONS) | rules_of(STATEMENTS)


def mentioned(names, lines):
    words = set(re.findall(r"(?<![.\w])\w+", "\n".join(lines)))
    return [name for name in names if name in words]


def indented(lines, levels=1):
    return ["    " * levels + line for line in lines]


class Writer:
    """Writes one module. It keeps to a few kinds of variable, so that those meet often."""

    def __init__(self, random):
        self.random = random
        self.kinds = random.sample(KINDS, random.randint(3, 7))
        self.scope = {}  # the kind of each variable that certainly has a value here
        self.named = 0
        self.calls = []  # templates that call the helpers written so far
        self.returns = None  # within a helper, the kind of its result

    def variables(self, kind):
        return [name for name, other in self.scope.items() if other == kind]

    def new_name(self, kind):
        self.named += 1
        return f"{kind}_{self.named}"

    def usable(self, form):
        return all(self.variables(kind) for mark, kind, _ in HOLE.findall(form) if mark == "$")

    def expression(self, kind, depth):
        if (names := self.variables(kind)) and self.random.random() < (0.25 if depth > 0 else 0.7):
            return self.random.choice(names + names[-1:])
        lines = RULES[kind] if depth > 0 and self.random.random() < 0.85 else RULES[kind][:1]
        form = self.random.choice([form for line in lines for form in line if self.usable(form)])
        # A kind of one line only wraps others, so it costs no depth.
        text = self.filled(form, depth - (len(RULES[kind]) > 1), {})
        return text if kind == "order" else f"({text})"

    def filled(self, form, depth, bound):
        """One line with its holes filled. `bound` gathers the template's variables."""

        def fill(hole):
            mark, kind, reads_e = hole.groups()
            if mark in ("$", "+", "="):
                if (mark, kind) not in bound:
                    names = self.variables(kind) if mark == "$" else [self.new_name(kind)]
                    bound[mark, kind] = self.random.choice(names)
                return bound[mark, kind]
            outer = self.scope
            self.scope = outer | {"e": "int"} if reads_e else outer
            text = self.expression(kind, 0 if mark == "@" else depth)
            self.scope = outer
            return text

        return HOLE.sub(fill, form)

    def line(self, form, bound):
        for _ in range(5):  # tries for something better than `name = name`
            text = self.filled(form, self.random.choice([1, 1, 2, 2, 3]), bound)
            if not re.fullmatch(r"(\w+) = \(*\1\)*", text):
                break
        return text

    def template(self, nesting, loops):
        families = {"name": 2, "change": 4, "write": 4, "lists": 2, "fault": 0.12}
        families |= {"branch": 4 * (nesting < 3) / (nesting + 1), "jump": 2.5 * (loops > 0)}
        families |= {"loop": 6 * (nesting < 3 and loops < 2) / (nesting + 1)}
        choices = [[form for line in RULES[name] for form in line] for name in families]
        choices += [self.calls, [f"if {{flag}}:|> return {{{self.returns}}}, trace"]]
        weights = [*families.values(), 2 * bool(self.calls and loops < 2), 3 * bool(self.returns)]
        while True:
            forms = self.random.choices(choices, weights)[0]
            kind = self.random.choice(self.kinds)
            usable = [form.replace("T}", kind + "}") for form in forms]
            if not DIGESTS[kind]:  # `trace` cannot expose it, so it must reach the results
                local = r"\{[+=]" if nesting else r"\{\+"
                usable = [form for form in usable if not re.search(local + kind, form)]
            if usable := [form for form in usable if self.usable(form)]:
                return self.random.choice(usable)

    def statement(self, template, nesting=0, loops=0):
        if loops or "{body}" in template or self.returns:
            template = re.sub(r"(?<== )\{(int|float)\}(?=$|\|)", r"{kept_\1}", template)
        outer, bound, lines = self.scope, {}, []
        for line in re.split(r"(?<! )\|", template):
            form = line.lstrip(">")
            levels, form = len(line) - len(form), form.strip()
            if form in ("{block}", "{body}"):
                count, is_body = self.random.choice([1, 1, 2, 2, 3]), form == "{body}"
                written = self.block(count, outer, nesting + 1, loops + is_body)
                self.scope = outer  # a loop that never ran has not named its variables
            else:
                before, written = named_by("+", bound), [self.line(form, bound)]
                new = {name: k for name, k in named_by("+", bound).items() if name not in before}
                self.scope = self.scope | new
            lines += indented(written, levels)
        self.scope = outer | named_by("=", bound)
        return lines

    def block(self, count, outer, nesting, loops):
        """Statements, and then one that folds the variables which `outer` lacks into `trace`."""
        lines = []
        for _ in range(count):
            lines += self.statement(self.template(nesting, loops), nesting, loops)
        local = [(name, DIGESTS[kind]) for name, kind in self.scope.items() if name not in outer]
        if digests := [digest.replace("@", name) for name, digest in local if digest]:
            lines.append(f"trace = (trace * 3 + {' + '.join(digests)}) % 1009")
        return lines

    def helper(self, is_closure):
        kinds = self.random.choices(self.kinds, k=self.random.randint(1, 3))
        self.returns = self.random.choice(self.kinds)
        self.scope = {self.new_name(kind): kind for kind in kinds}
        name, own = self.new_name("helper"), list(self.scope)
        body = ["trace = 0", *self.block(self.random.randint(2, 3), {}, 1, 0)]
        body += self.statement(f"return {{{self.returns}}}, trace")
        shared = [] if is_closure else mentioned(PARAMETERS, body)
        passed = [
            f"{{kept_{kind}}}" if f"kept_{kind}" in RULES else f"{{{kind}}}" for kind in kinds
        ]
        passed += [f"{key}={self.random.choice(PARAMETERS[key])}" for key in shared]
        result = f"{{={self.returns}}}, {{+count}} = {name}({', '.join(passed)})"
        self.calls = [*self.calls, result + "| trace = (trace + {+count}) % 1009"]
        self.scope, self.returns = {}, None
        return [f"def {name}({', '.join(own + shared)}):", *indented(body)]

    def module(self):
        helpers, body = [], ["trace = 0"]
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            helpers += self.helper(is_closure=False)
        if self.random.random() < 0.2:
            body += self.helper(is_closure=True)
        for kind in dict.fromkeys(self.kinds):
            body += self.statement(f"{{={kind}}} = {{{kind}}}")
        for _ in range(self.random.randint(4, 10)):
            body += self.statement(self.template(0, 0))
        for call in self.calls:
            if re.search(r"= helper_\d+\(", call)[0] not in "".join(body):
                body += self.statement(call)
        results = [RESULTS.get(kind, "@").replace("@", name) for name, kind in self.scope.items()]
        body.append(f"return {', '.join(results)}, trace, a, b, v")
        lines = [*helpers, f"def program({', '.join(PARAMETERS)}):", *indented(body)]
        definitions = [DEFINITIONS[name] for name in mentioned(DEFINITIONS, lines)]
        text = "\n".join(["import math", "import numpy as np", *definitions, *lines])
        return ast.unparse(ast.parse(text)) + "\n"  # drops the needless brackets


def named_by(mark, bound):
    return {name: kind for (other, kind), name in bound.items() if other == mark}


def source_of(seed: int) -> str:
    """A module of 15 to 60 lines that defines `program(a, b, v, i, j, x, random)`."""
    random = Random(seed)
    while True:
        source = Writer(random).module()
        if 15 <= source.count("\n") <= 60:
            return source


def arguments(seed: int) -> tuple:
    """New values of `a, b, v, i, j, x`. A program writes into the arrays."""
    random = np.random.default_rng(seed)
    a, v = random.integers(4, size=(4, 5)), random.integers(-16, 17, size=6) / 4
    edges = random.choice([0, 1, 127, 128, 255], size=6)
    b = np.where(random.random(6) < 0.3, edges, random.integers(256, size=6)).astype(np.uint8)
    i, j = random.integers(4, size=2).tolist()
    return a, b, v, i, j, int(random.integers(-16, 17)) / 4
