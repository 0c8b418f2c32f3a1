"""Finds the list of points in a model's own words, by rewriting whole columns of text.

    text     <think>[(9, 9)]</think> I go on (slowly): [1.2 0.0] [2.4 0.1]
    answer   I go on : [1.2 0.0] [2.4 0.1]
    list     [1.2 0.0] [2.4 0.1]
    bare     1.2,0.0/2.4,0.1

The last list is chosen before it is checked, and with its broken parts. So a broken answer never gives way to a draft
before it, nor to its own sound tail, which would be a shifted path. The patterns are RE2's, which take linear time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.ingest.parsing.columns import Faults, descend, mask, scattered
from drivehouse.ingest.parsing.path_arrays import Array

Rewrites = Sequence[tuple[str, str]]

_OPEN, _CLOSE, _INSIDE = r"[\[(]", r"[\])]", r"[^\[\]()]"
# A whole number with a leading zero has lost its decimal point. The text is in lower case but for NAN and INF.
_NUMBER = r"[-+]?(?:(?:\d+\.\d*|\.\d+|0|[1-9]\d*)(?:e[-+]?\d+)?|NAN|INF)"
_GAP = r"\s*(?:[,;]\s*)?"
_POINT = rf"{_OPEN}\s*{_NUMBER}(?:(?:\s*[,;]\s*|\s+){_NUMBER})*{_GAP}{_CLOSE}"
_POINTS = rf"{_POINT}(?:{_GAP}{_POINT})*"
_OPENS, _CLOSES = rf"(?:{_OPEN}\s*)", rf"(?:{_GAP}{_CLOSE})"
_SOUND_LIST = (
    rf"^(?:{_OPENS}*{_POINTS}{_CLOSES}*|{_OPENS}{{2,}}{_POINTS}(?:{_CLOSES}+{_GAP}{_OPENS}+{_POINTS})+{_CLOSES}+)$"
)
_PLAIN_LIST = rf"^\[\s*{_POINTS}{_GAP}\]$"

_THOUGHT = "(?:think|thinking|thought|reasoning)"
_IN_ANSWER = "(?:[^<]|</?wp>)*"
_FULL_WIDTH = {chr(ord(each) + 0xFEE0): each for each in ",:;()[]"}
_TO_ANSWER = (
    (r"(?:\[|\x{25c1})(/?)think(?:\]|\x{25b7})", r"<\1think>"),
    (r"<\|begin_of_thought\|>", "<think>"),
    (r"<\|end_of_thought\|>", "</think>"),
    (rf"(?s)<{_THOUGHT}>.*?</{_THOUGHT}>", " "),
    (rf"(?s)^.*</{_THOUGHT}>|<{_THOUGHT}>.*$", " "),  # A chat template may open the block, or a length limit end it.
    (rf"(?s)^.*<answer>({_IN_ANSWER}(?:{_OPEN}|<wp>){_IN_ANSWER})(?:</answer>.*)?$", r"\1"),
    (r"[\x{2212}\x{2013}]", "-"),
    *_FULL_WIDTH.items(),
    (r"\\(?:left|right|q?quad|[(),; ])|\*\*|\$|\\([\[\]])", r"\1"),  # LaTeX and Markdown.
    (r"[\x{a0}\x{2009}\x{202f}]|\\[nt]", " "),
    (r"\b(?:nan|null|none)\b", "NAN"),
    (r"\binf(?:inity)?\b", "INF"),
)
_TAGS_TO_LIST = (
    (r"(?s)^.*</wp>[^<]*\b(?:final|revised|corrected|instead|actually)\b[^<]*<wp>", "<wp>"),
    (rf"<wp>\s*{_OPEN}?([^<]*?){_CLOSE}?\s*</wp>", r"<wp>\1</wp>"),
    (r"(?s)</wp>.*?<wp>", ")("),
    (r"(?s)^.*?<wp>", "[("),
    (r"(?s)</wp>.*$", ")]"),
)

_NAMED = r"""["']?\b{}\b["']?\s*[:=]\s*([^\s,;{{}}\[\]()]+)"""
_OTHER_KEYS = r"[^{}\[\]()]*?"
_ONE_POINT = rf"{_OPEN}[^a-z\[\]()\n]*{_CLOSE}"
_BULLET = r"(?:[-*\x{2022}]|\d+[.)])[ \t]+"
_LABEL = r"[^\n:\[\]()]{0,24}\d[^\n:\[\]()]{0,12}:[ \t]*"
_REMARK = r"(?:[^\n\[\]()]|\([^\n\[\]()]*[a-z]{2}[^\n\[\]()]*\))*"
_TOKEN = r"[^\s,:\[\](){}]+"
_PATH_KEY = r"""["'](?:(?:future|predicted|planned)_)?(?:trajectory|waypoints|path|actions)["']"""
_OTHER_QUANTITY = r"\b(?:confidence|prob|score|weight|speed|velocit|acceleration|heading|yaw|time|b?box)\w*"
_ONWARD = r"(?:and\s+)?(?:then|next|finally|after that,?)|and|followed by|->|\x{2192}"
_AND = "\x05"  # Joins the points of a list, but two alone are a mention.
_TO_PLAIN_SPELLING = (
    (rf"""["']({_NUMBER})["']""", r"\1"),
    (rf"(?:\w+\.)?(?:float|int|tensor)\d*\(({_NUMBER})(?:,[^()]*)?\)", r"\1"),
    (r"(?:\w+\.)?(?:array|tensor)\((\[[^()]*\])[^\[\]()]*\)", r"\1"),
    (r"(\d) ?m(?:/s)?(\s*[,\])}])", r"\1\2"),
    *(
        (
            rf"[{{(\[]{_OTHER_KEYS}{_NAMED.format(first)}{_OTHER_KEYS}{_NAMED.format(second)}{_OTHER_KEYS}[}})\]]",
            pair,
        )
        for first, second, pair in (
            ("x", "y", r"(\1, \2)"),
            ("y", "x", r"(\2, \1)"),
            ("speed", "curvature", r"(\1, \2)"),
        )
    ),
    (r"([\[\]),])[ \t]*(?:#|//)[^\n]*", r"\1"),
    # What is named as the path counts before the other lists of its object, and a list named otherwise is no path.
    (rf"""(?s)^.*{_PATH_KEY}\s*:\s*(\[[^"'{{}}:]*\])\s*(?:,\s*["'].*)?\}}""", r"\1"),
    (rf"""{_OTHER_QUANTITY}["']?\s*[:=]\s*\[(?:\s*{_TOKEN}\s*,){{3}}{_INSIDE}*\]""", " "),
    # One point to a line: bare, or behind a bullet, a number or a time.
    (rf"({_OPEN})\s+|\s+({_CLOSE})", r"\1\2"),
    (r"\(((?:t ?= ?)?[\d.]+ ?s)\)", r"\1"),
    (rf"(?m)^[ \t]*(?:{_BULLET})?([-+.]*\d(?:{_TOKEN})?(?:[ \t]*,[ \t]*{_TOKEN}){{1,2}})[ \t\r]*$", r"(\1)"),
    (rf"(?m)^[ \t]*(?:(?:{_BULLET})+(?:{_LABEL})?|{_LABEL})({_ONE_POINT}){_REMARK}$", r"\1"),
    (rf"(?m)^[ \t]*({_ONE_POINT})\.[ \t\r]*$", r"\1"),
    # Points that each have a label, as in "1 s: (4, 0), 2 s: (8, 0)". One that starts a list has the list's.
    (rf"(\d[^\n:,\[\]()]{{0,12}}):[ \t]*({_ONE_POINT})", "\\1\x03\\2\x04"),
    (rf"\x03({_ONE_POINT})\x04({_GAP}{_OPEN})", r":\1\2"),
    (r"\x04[^:\[\]()\x03]{1,40}\x03", ", "),
    (r"\x03", ":"),
    (r"\x04", ""),
    (rf"({_CLOSE})\s*,?\s*(?:{_ONWARD})\s*({_OPEN})", rf"\1{_AND}\2"),
    # A remark in brackets, unless it stands among points.
    (rf"\((?:\d+ ?)?[a-z]{{2}}{_INSIDE}*\)([\s.,;:]*(?:[^\s.,;:\[\](]|$))", r"\1"),
)

_UNTIL_BRACKET = r"[^\[\]():]*"
_NO_WORD = r"[^a-z\[\]():]*"
_BETWEEN = rf"(?:{_NO_WORD}|[^a-z\[\]():.]*[a-z]+{_NO_WORD})"  # One stray word does not end a list.
_STARTS = (
    rf"{_OPENS}+(?:[-+.]*\d|NAN|INF|[-+.]*$)",
    rf"{_OPENS}+[^\[\]():\n]{{0,24}}{_CLOSE}{_GAP}{_OPEN}",  # A first point of anything but numbers.
    rf"\d[.,\s]+[-+.]*\d[\d.]*{_CLOSE}{_GAP}{_OPEN}",  # A first point that has lost its bracket.
    rf"\d,\s*[-+.]*\d[\d.]*[,\s]+{_OPEN}[-+.]*\d",  # Or both.
)
_RUN = (
    rf"(?:{'|'.join(_STARTS)}){_UNTIL_BRACKET}(?:(?:{_CLOSE}{_BETWEEN})*{_OPEN}{_UNTIL_BRACKET})*"
    rf"(?:(?:{_CLOSE}{_BETWEEN})*{_CLOSE})?"
)
_LEAF = rf"{_OPEN}{_INSIDE}*{_CLOSE}"
_SHORT_LEAF = rf"{_OPEN}\s*(?:[^\s,\[\]()]+[\s,]*){{0,3}}{_CLOSE}"
_MENTION = "|".join(
    (
        _SHORT_LEAF,  # "ends at (12, 0.1)"
        rf"{_OPEN}{_INSIDE}*[a-z]{{2}}{_INSIDE}*[a-z]{{2}}{_INSIDE}*{_CLOSE}",  # "(6 points at 2 Hz)"
        rf"{_SHORT_LEAF},?\s*[a-z{_AND}]+\s*{_SHORT_LEAF}",  # "from (0, 0) to (12, 0.1)"
        r"(?:\[\d\d?\]\s*,?\s*)+",
        rf"[^\d\x02]*{_CLOSE}",  # "[(x, y), (x, y)]"
    )
)
_LIST_OF_POINTS = rf"{_OPEN}(?:{_INSIDE}*{_LEAF})+{_INSIDE}*{_CLOSE}"
_WHOLE_LIST = rf"{_OPEN}(?:{_INSIDE}*(?:{_LEAF}|{_LIST_OF_POINTS}))+{_INSIDE}*{_CLOSE}"
_FLAT_LIST = rf"{_OPEN}\s*(?:[^\s,\[\]()]+[\s,]+){{7}}{_INSIDE}+{_CLOSE}"
_TO_LAST_LIST = (
    (r"[\x01\x02]", " "),
    (_RUN, "\x01\\0\x02"),
    (rf"\x01(?:{_MENTION})\x02", ""),
    (_AND, ", "),
    (r"(?s)^.*\x01([^\x02]*)\x02.*$|^[^\x01]+$", r"\1"),
    # Whole lists side by side: the last one counts.
    (rf"^(?:(?:{_LEAF}|{_WHOLE_LIST}){_INSIDE}*)*({_WHOLE_LIST})(?:{_INSIDE}*{_SHORT_LEAF})?$", r"\1"),
    (rf"^(?:(?:{_FLAT_LIST}|{_WHOLE_LIST}){_INSIDE}*)+({_FLAT_LIST})$", r"\1"),
)
_TO_BARE = (
    (rf"^{_OPENS}+|{_CLOSES}+$", ""),
    (rf"{_CLOSES}{{2,}}{_GAP}{_OPENS}+", "|"),
    (rf"{_CLOSES}{_GAP}{_OPENS}", "/"),
    (r"[\s,;]+", ","),
)


@dataclass(frozen=True)
class Lists:
    """What texts hold. One with a fault has no modes."""

    levels: list[Array]  # The modes of each text, the points of each mode, and their numbers.
    numbers: pa.Array
    faults: Faults
    is_tagged: Array  # In <wp> tags, where a third number is a heading.
    all_points: Array  # How many the answer has, in its last list or elsewhere.


def answers_of(texts: pa.Array) -> pa.Array:
    """Each text without its thoughts and its markup, in lower case."""
    lowered = pc.ascii_lower(pc.utf8_trim_whitespace(texts.fill_null("")))
    return _rewritten(lowered, _TO_ANSWER, ~_matches(lowered, _PLAIN_LIST))


def read_lists(answers: pa.Array) -> Lists:
    faults, lists = Faults(len(answers)), answers
    is_tagged = _matches(lists, "</?wp>")
    if is_tagged.any():
        has_stray_tag = _matches(_rewritten(lists, [("<wp>[^<]*</wp>", "")], is_tagged), "</?wp")
        faults.add(is_tagged & has_stray_tag, "an unpaired <wp> tag")
        lists = _rewritten(lists, _TAGS_TO_LIST, is_tagged)
    is_prose = ~is_tagged & ~_matches(lists, _PLAIN_LIST)
    lists = _rewritten(lists, _TO_PLAIN_SPELLING, is_prose)
    all_points = np.asarray(pc.count_substring_regex(pc.if_else(is_prose, lists, ""), _POINT))
    lists = _rewritten(lists, _TO_LAST_LIST, is_prose)

    faults.add(mask(pc.equal(lists, "")), "text without a list of points")
    opens, closes = (sum(np.asarray(pc.count_substring(lists, each)) for each in pair) for pair in ("[(", "])"))
    faults.add(np.asarray(opens > closes), "a list that is cut short")
    faults.add(np.asarray(opens < closes) | ~_matches(lists, _SOUND_LIST), "a broken list")
    bare = pc.if_else(faults.found, None, _rewritten(lists, _TO_BARE, ~faults.found))
    levels = []
    for separator in "|/,":
        (lengths,), bare = descend(pc.split_pattern(bare, separator))
        levels.append(lengths)
    return Lists(levels, bare.cast(pa.float64()), faults, is_tagged, all_points)


def read_path_objects(answers: pa.Array) -> tuple[Array, dict[str, pa.Array]]:
    """Which answers end in {"x": [...], "y": [...]}, as a path is saved in CSV; and each of its lists as text."""
    named = r"""\b{}["']?\s*[:=]\s*\[(?P<list>[^\[\]]*)\]"""
    is_object = _matches(answers, named.format("x"))
    if is_object.any():
        is_object = is_object & ~_matches(answers, rf"(?s){named.format('x')}.*{_OPEN}\s*{_OPEN}")
    patterns = {name: rf"(?s)^.*{named.format(name)}" for name in ("x", "y", "t", "heading")}
    objects = answers.filter(is_object)
    return is_object, {name: pc.extract_regex(objects, pattern).flatten()[0] for name, pattern in patterns.items()}


def _matches(texts: pa.Array, pattern: str) -> Array:
    return mask(pc.match_substring_regex(texts, pattern))


def _rewritten(texts: pa.Array, rewrites: Rewrites, where: Array) -> pa.Array:
    if not where.any():
        return texts
    part = texts.filter(where)
    for pattern, replacement in rewrites:
        part = pc.replace_substring_regex(part, pattern, replacement)
    parts = [(np.flatnonzero(where), part), (np.flatnonzero(~where), texts.filter(~where))]
    return scattered(len(texts), [each for each in parts if len(each[0])], pa.string())
