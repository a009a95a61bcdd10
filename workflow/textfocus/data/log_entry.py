"""One entry of a log: which of its fields are which, and the row that they make."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from textfocus.core.errors import TextFocusError
from textfocus.data.conversation import Conversation
from textfocus.data.files.cells import parse_cell
from textfocus.data.files.columns import name_key
from textfocus.data.labels import listed
from textfocus.data.messages import read_messages
from textfocus.text.sentences import sentences

Entry = Mapping[str, Any]  # a line of the log or a row of the table, by its fields' names

# The usual names of each field, the likeliest first. They include those of ragas and DeepEval, but
# not their `reference` or `expected_output`, which no model has written.
FIELD_NAMES = {
    "request": ("messages", "request", "body", "input", "user_input"),
    "question": ("user_input", "question", "query", "input"),
    "contexts": ("retrieved_contexts", "retrieval_context", "contexts", "context", "documents"),
    "answer": ("response", "actual_output", "answer", "output", "completion", "choices"),
}
_AROUND_REQUEST, _AROUND_ANSWER = ("body", "request"), ("body", "choices", "message")
_BESIDE_MESSAGES = ("tools", "functions", "system")  # which the model is told too
_PASSAGE_TEXT = ("text", "content", "page_content")
_SECRETS = ("apikey", "authorization", "password", "secret")
_OPENS_A_LIST = re.compile(r"""\[\s*["'{]""")
WANTED = (
    "A log needs `messages`, or the columns question and contexts, under those names or the ones "
    "of ragas or DeepEval."
)


def has_role(value: Any) -> bool:
    """Whether this is a bare list of messages."""
    return isinstance(value, list) and any(isinstance(one, dict) and "role" in one for one in value)


def is_entry(document: Any) -> bool:
    found = fields_of(document, FIELD_NAMES) if isinstance(document, dict) else {}
    if "question" in found:
        return isinstance(document[found["question"]], str)
    return _request_in(document[found["request"]] if "request" in found else document) is not None


def fields_of(entry: Entry, names: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The entry's own name for each of its `request`, `question`, `contexts` and `answer`."""
    spellings = {name_key(name): name for name in entry}
    own = {
        role: [spellings[key] for key in map(name_key, usual) if key in spellings]
        for role, usual in names.items()
    }
    # `input` may be a question too, but whatever `messages` holds is meant as a chat.
    own["request"] = [
        name
        for name in own["request"]
        if _request_in(entry[name]) or (name_key(name) == "messages" and entry[name])
    ]
    if own["request"]:
        own["question"] = own["contexts"] = []
    return {role: found[0] for role, found in own.items() if found}


def read_entry(entry: Any, fields: Mapping[str, str]) -> dict[str, Any]:
    """The entry's row, which has only an `error` if it cannot be traced."""
    try:
        if not isinstance(entry, dict):
            raise entry if isinstance(entry, TextFocusError) else TextFocusError("it is no object")
        if not any(entry.values()):
            raise TextFocusError("empty row")
        parts = {role: entry[name] for role, name in fields.items()}
        row = {"answer": _answer_in(parts.get("answer")), "logged_model": _model_of(entry, parts)}
        if "request" in parts:
            return row | _chat(entry, parts["request"], row["answer"])
        if not fields.keys() >= {"question", "contexts"}:
            raise TextFocusError(f"it has {listed(entry)}. {WANTED}")
        if not (question := _text(parts["question"], "question")):
            raise TextFocusError("no question")
        # DeepEval joins the passages in its CSV files so.
        joint = "|" if name_key(fields.get("answer", "")) == "actualoutput" else None
        return row | {"text": question, "contexts": _passages_in(parts["contexts"], joint)}
    except TextFocusError as error:
        return {"error": str(error)}


def _chat(entry: Entry, given: Any, answer: str | None) -> dict[str, Any]:
    request = {key: _unspelt(entry.get(key)) for key in _BESIDE_MESSAGES}
    request |= _request_in(given) or {"messages": given}
    if (system := request.pop("system")) and isinstance(request["messages"], list):
        request["messages"] = [{"role": "system", "content": system}, *request["messages"]]
    messages = read_messages(request["messages"])
    if messages[-1].role == "assistant":
        if answer not in (None, messages[-1].text.strip()):
            raise TextFocusError("it has two answers: its last message, and its response")
        request["messages"], answer = request["messages"][:-1], messages[-1].text.strip()
        messages = messages[:-1]
    if sum(len(sentences(message.content)) for message in messages) < 2:
        raise TextFocusError("it holds nothing but the question, so no source can be traced")
    chat = Conversation.of_chat(request)
    asked = [message.content for message in chat.messages if message.role == "user"]
    return {
        "text": chat.question or [chat.texts[-1], *asked][-1],
        "answer": answer or None,
        "messages": [json.dumps(one, default=str) for one in request["messages"]],
        "tools": list(map(json.dumps, chat.tools)),
    }


def _request_in(value: Any) -> Entry | None:
    """The request with `messages` that this field is or wraps, if any."""
    value = _unspelt(value)
    if not isinstance(value, dict):
        return {"messages": value} if has_role(value) else None
    if "messages" in value:
        return value
    return next(filter(None, (_request_in(value.get(key)) for key in _AROUND_REQUEST)), None)


def _answer_in(value: Any) -> str | None:
    """The text of a response, of its first choice or of a message. A failed request has none."""
    inner = _unwrapped(_unspelt(value))
    if isinstance(inner, dict) and inner.get("role") == "assistant":
        return read_messages([inner])[0].text.strip() or None
    if isinstance(inner, dict) and inner.get("error"):
        return None
    return _text(value, "answer") or None  # which may be JSON that the model wrote


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return _unwrapped(value[0]) if "message" in value[0] or not value[1:] else value
    keys = filter(value.get, _AROUND_ANSWER) if isinstance(value, dict) else ()
    return next((_unwrapped(value[key]) for key in keys), value)


def _model_of(entry: Entry, parts: Entry) -> str | None:
    holders = [entry, _request_in(parts.get("request")), _unspelt(parts.get("answer"))]
    names = (one.get("model") for one in holders if isinstance(one, dict))
    return next((name for name in names if name and isinstance(name, str)), None)


def _passages_in(value: Any, joint: str | None) -> list[str]:
    given = _unspelt(value)
    if not isinstance(given, list):
        text = _text(value, "context")
        if _OPENS_A_LIST.match(text):
            raise TextFocusError("its list of contexts is malformed or cut short")
        given = text.split(joint) if joint else [text]
    texts = [
        next(filter(None, map(one.get, _PASSAGE_TEXT)), one) if isinstance(one, dict) else one
        for one in given
    ]
    if passages := list(filter(None, (_text(one, "context") for one in texts))):
        return passages
    raise TextFocusError("no context")


def _text(value: Any, role: str) -> str:
    if isinstance(value, list | dict):
        raise TextFocusError(f"its {role} is {value!r:.60}, where a text belongs")
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise TextFocusError(f"its {role} is not valid Unicode")
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_missing else str(value).replace("\r\n", "\n").strip()


def _unspelt(value: Any) -> Any:
    return parse_cell(value.strip()) if isinstance(value, str) else value


def other_fields(entry: Entry, used: Iterable[str]) -> dict[str, str | None]:
    """The plain fields, with those of `metadata`. Others, such as headers, may hold a key."""
    metadata = _unspelt(entry.get("metadata"))
    fields = {**(metadata if isinstance(metadata, dict) else {}), **entry}
    skipped = {*used, "metadata"} if isinstance(metadata, dict) else set(used)
    return {
        name: value if isinstance(value, str | None) else json.dumps(value, default=str)
        for name, value in fields.items()
        if not (name in skipped or isinstance(value, list | dict))
        and not any(secret in name_key(name) for secret in _SECRETS)
    }
